package dataset

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxTitleLines is how far down the header may be.
const maxTitleLines = 30

// header is the row that names a table's columns.
type header struct {
	line      int
	separator rune
	// spaced says that a space follows each separator, and is no part of the cell.
	spaced bool
	names  []string
	known  int
}

// findHeader picks the line and separator that give the most known names, a text column among them.
// It returns the zero header if there is none.
func findHeader(start string) header {
	var best header
	lines := strings.SplitN(start, "\n", maxTitleLines+1)
	for i, line := range lines[:min(len(lines), maxTitleLines)] {
		for _, separator := range ",;\t|" {
			h := header{line: i + 1, separator: separator, spaced: separator != '\t' && strings.Contains(line, string(separator)+" ")}
			h.names = h.split(line)
			var r row
			for _, name := range h.names {
				c := columnNamed(name)
				r.set(c, name)
				h.known += min(c.rank, 1)
			}
			if r.ranks[fieldText] > 0 && h.known > best.known {
				best = h
			}
		}
	}
	return best
}

// isUnmistakable tells a header from a line of prose that happens to hold the word "text".
func (h header) isUnmistakable() bool {
	return h.known > 1 || h.line == 1 && slices.Contains(h.names, "text")
}

// split reads one line, taking stray quotes as text.
func (h header) split(line string) []string {
	reader := h.newReader(strings.NewReader(line))
	reader.LazyQuotes = true
	cells, _ := reader.Read() // an empty line has no cells
	return cells
}

func (h header) newReader(in io.Reader) *csv.Reader {
	reader := csv.NewReader(in)
	reader.Comma = h.separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = h.spaced
	return reader
}

// columns returns the meaning of each column, up to the last one that has a name.
func (h header) columns() ([]column, error) {
	if h.known == 0 {
		return nil, fmt.Errorf(`has no header with a "text" column in its first %d lines `+
			`(lines end in LF or CRLF; a comma, semicolon, tab or | separates columns)`, maxTitleLines)
	}
	var meanings []column
	for _, name := range trimBlank(h.names) {
		if strings.Contains(strings.TrimRight(name, "\r"), "\r") {
			return nil, errors.New("ends its lines in CR alone: save it with LF or CRLF")
		}
		c := columnNamed(name)
		if c.rank > 0 && slices.Contains(meanings, c) {
			return nil, fmt.Errorf("has two columns named %q on line %d: rename one", name, h.line)
		}
		meanings = append(meanings, c)
	}
	return meanings, nil
}

func trimBlank(cells []string) []string {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func readTable(in *bufio.Reader, h header, out *output) error {
	meanings, err := h.columns()
	if err != nil {
		return err
	}
	for range h.line {
		if _, err := appendLine(nil, in); err != nil {
			return err
		}
	}
	feed := &lineFeed{in: in, line: h.line + 1}
	reader := h.newReader(feed)
	for {
		cells, err := reader.Read()
		line, start := feed.rowStart()
		var malformed *csv.ParseError
		if errors.Is(err, csv.ErrBareQuote) && errors.As(err, &malformed) && malformed.StartLine == malformed.Line {
			cells, err = h.split(string(start)), nil
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errTooLong):
			feed.keepFirstLine()
			err = out.bad(line, err)
		case errors.As(err, &malformed):
			feed.keepFirstLine()
			err = out.bad(line, errors.New(`has a quote that is not closed, or one inside a cell that is not doubled ("")`))
		case err == nil:
			err = readCells(line, cells, h, meanings, out)
		}
		if err != nil {
			return err
		}
		feed.nextRow()
	}
}

func readCells(line int, cells []string, h header, meanings []column, out *output) error {
	filled := len(trimBlank(cells))
	sameName := func(a, b string) bool { return len(a) <= len(b)+len("\uFEFF") && foldName(a) == foldName(b) }
	if filled == 0 || slices.EqualFunc(cells, h.names, sameName) {
		return nil
	}
	if filled > len(meanings) || len(cells) < len(meanings) {
		return out.bad(line, fmt.Errorf("has %d cells, but the header has %d: put quotes around a text that holds %q or a line break",
			len(cells), len(meanings), h.separator))
	}
	var r row
	for i, c := range meanings {
		if c.rank > 0 && !utf8.ValidString(cells[i]) {
			return out.bad(line, errNotUTF8)
		}
		r.set(c, cells[i])
	}
	return out.text(line, &r)
}

// lineFeed gives a CSV reader one line at a time and remembers the row so far, so that the rows
// swallowed by a stray quote can be read again.
type lineFeed struct {
	in *bufio.Reader
	// buffer starts at the present row, on this line. The CSV reader has had buffer[:given].
	line   int
	buffer []byte
	given  int
}

func (f *lineFeed) Read(p []byte) (int, error) {
	if f.given > maxRowBytes {
		return 0, errTooLong
	}
	if f.given == len(f.buffer) {
		var err error
		if f.buffer, err = appendLine(f.buffer, f.in); errors.Is(err, errTooLong) {
			f.buffer = append(f.buffer[:f.given], "-\n"...) // stands for the line, so that lines stay counted
			f.given = len(f.buffer)
		}
		if err != nil {
			return 0, err
		}
	}
	rest := f.buffer[f.given:]
	n := copy(p, firstLine(rest[:min(len(rest), len(p))]))
	f.given += n
	return n, nil
}

// rowStart drops the empty lines before the present row, and returns its first line.
func (f *lineFeed) rowStart() (number int, text []byte) {
	f.drop(f.given - len(bytes.TrimLeft(f.buffer[:f.given], "\r\n")))
	return f.line, firstLine(f.buffer)
}

// keepFirstLine takes back all but the first line of the present row.
func (f *lineFeed) keepFirstLine() { f.given = len(firstLine(f.buffer)) }

func (f *lineFeed) nextRow() { f.drop(f.given) }

func (f *lineFeed) drop(n int) {
	f.line += bytes.Count(f.buffer[:n], newline)
	f.buffer, f.given = f.buffer[n:], f.given-n
}

func firstLine(text []byte) []byte {
	for line := range bytes.Lines(text) {
		return line
	}
	return nil
}
