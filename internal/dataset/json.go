package dataset

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// lenient lets half a surrogate pair through: text that was cut by JavaScript often ends in one.
var lenient = jsontext.AllowInvalidUTF8(true)

func readJSONLines(in *bufio.Reader, out *output) error {
	objects := objectReader{out: out}
	var text []byte
	for line := 1; ; line++ {
		var err error
		switch text, err = appendLine(text[:0], in); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errTooLong):
			err = out.bad(line, err)
		case err == nil:
			// Files that were joined keep their byte-order marks.
			if object := bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))); len(object) > 0 {
				err = objects.read(line, object)
			}
		}
		if err != nil {
			return err
		}
	}
}

// readJSONDocument reads objects that may span lines: an array of them, or one after another.
func readJSONDocument(in io.Reader, out *output) error {
	objects := objectReader{out: out}
	counter := &lineCounter{in: in}
	decoder := jsontext.NewDecoder(counter, lenient)
	for {
		var object jsontext.Value
		var err error
		counter.bytes = 0
		if kind := decoder.PeekKind(); kind == ']' || kind == '[' && decoder.StackDepth() == 0 {
			_, err = decoder.ReadToken()
		} else {
			object, err = decoder.ReadValue()
		}
		line := counter.lineAt(decoder) - bytes.Count(object, newline)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("cannot be read as JSON after line %d: %w", line, err)
		case object != nil:
			if err := objects.read(line, object); err != nil {
				return err
			}
		}
	}
}

var newline = []byte{'\n'}

// lineCounter knows the line that a decoder has reached, and stops it from buffering without end.
type lineCounter struct {
	in           io.Reader
	lines, bytes int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.bytes > maxRowBytes {
		return 0, fmt.Errorf("a value %w", errTooLong)
	}
	n, err := c.in.Read(p[:min(len(p), 4096)]) // short reads keep lineAt cheap
	c.lines += bytes.Count(p[:n], newline)
	c.bytes += n
	return n, err
}

func (c *lineCounter) lineAt(decoder *jsontext.Decoder) int {
	return 1 + c.lines - bytes.Count(decoder.UnreadBuffer(), newline)
}

// answerLists are the fields in which HC3 keeps a question's answers.
var answerLists = [...]struct{ name, label, model string }{
	{"human_answers", Human, Human},
	{"chatgpt_answers", Machine, "chatgpt"},
}

// object is a JSON row.
type object struct {
	row
	answers [len(answerLists)][]string
}

// objectReader turns JSON objects into records, reusing its buffers.
type objectReader struct {
	out      *output
	decoder  jsontext.Decoder
	unquoted []byte
}

func (r *objectReader) read(line int, text []byte) error {
	var o object
	if err := r.parse(text, &o); err != nil {
		return r.out.bad(line, err)
	}
	if o.ranks[fieldText] > 0 {
		return r.out.text(line, &o.row)
	}
	if o.answers[0] == nil && o.answers[1] == nil {
		return r.out.bad(line, errNoText)
	}
	for i, list := range answerLists {
		for n, answer := range o.answers[i] {
			answerRow := o.row
			answerRow.values[fieldText], answerRow.values[fieldLabel], answerRow.values[fieldModel] = answer, list.label, list.model
			if id := o.get(fieldID); id != "" {
				answerRow.values[fieldID] = fmt.Sprintf("%s-%s-%d", id, list.model, n+1)
			}
			if err := r.out.text(line, &answerRow); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *objectReader) parse(text []byte, o *object) error {
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	if text[0] != '{' {
		return errors.New("is not a JSON object")
	}
	r.decoder.Reset(bytes.NewBuffer(text), lenient)
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != '}' {
		err = r.parseMember(o)
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	if err != nil {
		return fmt.Errorf("is bad JSON: %w", err)
	}
	if r.decoder.InputOffset() < int64(len(text)) {
		return errors.New("goes on after its JSON object: put each object on a line of its own")
	}
	return nil
}

func (r *objectReader) parseMember(o *object) error {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	for i, list := range answerLists {
		if name == list.name {
			return json.UnmarshalDecode(&r.decoder, &o.answers[i])
		}
	}
	value, err := r.decoder.ReadValue()
	c := columnNamed(name)
	if err != nil || c.rank == 0 {
		return err
	}
	switch value.Kind() {
	case '"':
		// The decoder has checked the string: the only error left is the one that lenient allows.
		r.unquoted, _ = jsontext.AppendUnquote(r.unquoted[:0], value)
		o.set(c, string(r.unquoted))
	case 'n':
		o.set(c, "")
	case '{', '[':
	default:
		o.set(c, string(value))
	}
	return nil
}
