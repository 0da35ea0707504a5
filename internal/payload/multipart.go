package payload

import (
	"bytes"
	"encoding/base64"
	"io"
	"mime/multipart"
	"mime/quotedprintable"
	"regexp"
	"strings"

	"github.com/byline-gateway/byline/verdict"
)

var (
	// Parsers disagree on whether "name*=" outranks "name=".
	extendedName = regexp.MustCompile(`(?i);\s*name\*`)
	// PHP takes a part with only "filename*=" for a field.
	plainFilename = regexp.MustCompile(`(?i)^[^;]*;(\s*name="?[^";]*"?\s*;)?\s*filename="?[^";\s]`)
)

// multipart reads the fields of a multipart body as it streams by, and skips its files.
func (c *collector) multipart(body io.Reader, contentType string, exact bool) {
	params, ok := parameters(contentType, "boundary", "charset")
	if !ok || params["boundary"] == "" || strings.Contains(contentType, "*") {
		c.fail(verdict.Unreadable)
		return
	}
	as := reading{exact: exact && mediaType(contentType) == "multipart/form-data", charset: c.charset(contentType)}
	source := &delimiterCounter{Reader: body, delimiter: []byte("--" + params["boundary"])}
	reader := multipart.NewReader(source, params["boundary"])
	parts, room := 0, maxBody
	for ; ; parts++ {
		part, err := reader.NextRawPart()
		if err == io.EOF { // A wrapped EOF is a body that was cut short.
			break
		}
		if err != nil {
			c.fail(readProblem(err))
			return
		}
		if room -= c.part(part, as, room); room < 0 || c.full() {
			c.fail(verdict.TooLarge)
			return
		}
	}
	// Lenient parsers also find parts after a bare line feed, or past the closing delimiter.
	if _, err := io.Copy(io.Discard, source); err != nil || source.count != parts+1 {
		c.fail(verdict.Unreadable)
	}
}

// part reads at most room+1 bytes of one part, and returns how much of the room it used.
func (c *collector) part(part *multipart.Part, as reading, room int) int {
	disposition := part.Header.Get("Content-Disposition")
	params, ok := parameters(disposition, "name", "filename")
	if !ok || len(part.Header["Content-Disposition"]) != 1 || extendedName.MatchString(disposition) {
		c.fail(verdict.Unreadable)
	}
	name := params["name"]
	if filename, named := params["filename"]; named {
		c.add(name, "", reading{opaque: true})
		if filename != "" && plainFilename.MatchString(disposition) {
			return len(disposition)
		}
	}
	value, err := io.ReadAll(io.LimitReader(part, int64(room)+1))
	if err != nil {
		c.fail(readProblem(err))
	}
	if charset := c.charset(part.Header.Get("Content-Type")); charset != nil {
		as.charset = charset
	}
	var decoder io.Reader
	switch strings.ToLower(part.Header.Get("Content-Transfer-Encoding")) {
	case "quoted-printable":
		decoder = quotedprintable.NewReader(bytes.NewReader(value))
	case "base64":
		decoder = base64.NewDecoder(base64.StdEncoding, bytes.NewReader(value))
	}
	if decoder != nil {
		decoded, err := io.ReadAll(decoder)
		if err != nil {
			c.fail(verdict.Unreadable)
		}
		as.exact = false
		c.add(name, string(decoded), as)
		as.other = true
	}
	c.add(name, string(value), as)
	return len(disposition) + len(value)
}

// delimiterCounter counts how often a delimiter occurs in what is read through it.
type delimiterCounter struct {
	io.Reader
	delimiter []byte
	count     int
	// window starts with the end of the last read, in which a delimiter may have begun.
	window []byte
}

func (d *delimiterCounter) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	d.window = append(d.window, p[:n]...)
	rest := d.window
	for {
		_, after, found := bytes.Cut(rest, d.delimiter)
		if !found {
			break
		}
		d.count++
		rest = after
	}
	d.window = append(d.window[:0], rest[max(0, len(rest)-len(d.delimiter)+1):]...)
	return n, err
}
