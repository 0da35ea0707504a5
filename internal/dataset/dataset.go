// Package dataset reads texts, and what is known about them, from the files that people have:
// JSON Lines, JSON, CSV and plain text, gzipped or not. docs/input-files.md describes them.
package dataset

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The values of [Record.Label].
const (
	Human   = "human"
	Machine = "machine"
	Mixed   = "mixed"
)

// Record is one text. What the file does not say is empty.
type Record struct {
	ID, Text string
	// Label is [Human], [Machine], [Mixed] or empty.
	Label string
	// Model wrote the text. Family comes from its name unless the file gives one.
	Model, Family  string
	Domain, Source string
	Prompt         string
	// Group is shared by the texts that answer one prompt, and is never empty: unless the file gives
	// one it comes from the prompt, or else from the text.
	Group  string
	Attack string
	// Created is the later of two days, where the file's date could be either.
	Created time.Time
	// File and Line say where the record starts. Standard input is "stdin".
	File string
	Line int
}

// RowError is a row that could not be read. The rows after it still can.
type RowError struct {
	File string
	Line int
	Err  error
}

func (e *RowError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }

// Unwrap returns the cause.
func (e *RowError) Unwrap() error { return e.Err }

// Read streams the records of files, of the data files under folders, and of standard input ("-").
// A bad row yields a [*RowError] and reading goes on; any other error is the last thing yielded.
// A label or date that cannot be understood is left empty.
func Read(paths ...string) iter.Seq2[Record, error] { return read(paths, false) }

// ReadStrict is [Read] for callers that depend on labels or dates: a row whose label or date cannot
// be understood is a bad row.
func ReadStrict(paths ...string) iter.Seq2[Record, error] { return read(paths, true) }

// errStopped unwinds the readers when the caller leaves its loop.
var errStopped = errors.New("stopped")

func read(paths []string, strict bool) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		files, err := listFiles(paths)
		for i := 0; err == nil && i < len(files); i++ {
			err = readFile(files[i], strict, yield)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, err)
		}
	}
}

var (
	jsonExtensions   = []string{".jsonl", ".ndjson", ".json"}
	tableExtensions  = []string{".csv", ".tsv"}
	folderExtensions = slices.Concat(jsonExtensions, tableExtensions, []string{".txt"})
)

func extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// listFiles expands folders. It runs first, so that a mistyped path fails before any work is done.
func listFiles(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		found, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func filesAt(path string) ([]string, error) {
	if path == "-" {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && slices.Contains(folderExtensions, extension(name)) {
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: the folder has no %s files", path, strings.Join(folderExtensions, ", "))
	}
	return files, err
}

func readFile(path string, strict bool, yield func(Record, error) bool) error {
	out := &output{file: "stdin", strict: strict, yield: yield}
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
		out.file = path
	}
	if err := readStream(file, extension(path), out); err != nil {
		return fmt.Errorf("%s: %w", out.file, err)
	}
	return nil
}

const bufferBytes = 64 << 10

var (
	jsonLinesStart    = regexp.MustCompile(`^\s*\{[ \t]*"`)
	jsonDocumentStart = regexp.MustCompile(`^\s*(\[\s*\{\s*"|\{\s*")`)
)

// readStream goes by the extension where that names a format, and otherwise by the content.
func readStream(stream io.Reader, extension string, out *output) error {
	in, err := decode(stream)
	if err != nil {
		return err
	}
	start, err := peek(in, 64)
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(start, "PK\x03\x04"):
		return errors.New("is a zip archive or a spreadsheet: unpack it, or save it as CSV in UTF-8")
	case jsonLinesStart.MatchString(start):
		return readJSONLines(in, out)
	case jsonDocumentStart.MatchString(start) || extension == ".json":
		return readJSONDocument(in, out)
	case slices.Contains(jsonExtensions, extension):
		return readJSONLines(in, out)
	}
	if start, err = peek(in, bufferBytes); err != nil {
		return err
	}
	head := findHeader(start)
	if slices.Contains(tableExtensions, extension) || head.isUnmistakable() {
		return readTable(in, head, out)
	}
	return readPlain(in, out)
}

// decode undoes gzip, and what a byte-order mark announces.
func decode(stream io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReaderSize(stream, bufferBytes)
	magic, err := peek(raw, 2)
	if stream = raw; magic == "\x1f\x8b" {
		stream, err = gzip.NewReader(raw)
	}
	return bufio.NewReaderSize(transform.NewReader(stream, unicode.BOMOverride(transform.Nop)), bufferBytes), err
}

// peek returns the next n bytes, or all that are left.
func peek(in *bufio.Reader, n int) (string, error) {
	start, err := in.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(start), err
}

func readPlain(in io.Reader, out *output) error {
	text, err := io.ReadAll(io.LimitReader(in, maxRowBytes+1))
	switch {
	case err != nil:
		return err
	case len(text) > maxRowBytes:
		return out.bad(1, errTooLong)
	case !utf8.Valid(text):
		return out.bad(1, errNotUTF8)
	}
	return out.text(1, &row{values: [fieldCount]string{fieldText: string(text)}})
}
