package payload

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/byline-gateway/byline/verdict"
)

func contentEncodings(header http.Header) []string {
	var names []string
	for _, line := range header["Content-Encoding"] {
		for name := range strings.SplitSeq(strings.ToLower(line), ",") {
			if name = strings.TrimSpace(name); name != "" && name != "identity" {
				names = append(names, name)
			}
		}
	}
	return names
}

// decompress undoes the encodings. It reports false if there was nothing to undo: the header may
// be a lie, or left over from a middleware that has already decompressed the body.
func (c *collector) decompress(data []byte, encodings []string) (plain []byte, ok bool) {
	for _, name := range slices.Backward(encodings) {
		var (
			reader   io.Reader
			err      error
			unframed bool
		)
		switch name {
		case "gzip", "x-gzip":
			if reader, err = gzip.NewReader(bytes.NewReader(data)); err != nil {
				continue
			}
		case "deflate":
			if reader, err = zlib.NewReader(bytes.NewReader(data)); err != nil {
				// Some clients leave out the zlib frame.
				reader, unframed = flate.NewReader(bytes.NewReader(data)), true
			}
		default:
			c.fail(verdict.Unreadable)
			continue
		}
		out, err := io.ReadAll(io.LimitReader(reader, maxBody+1))
		switch {
		case len(out) > maxBody:
			c.fail(verdict.TooLarge)
			return nil, true
		case err != nil && unframed:
			continue
		case err != nil:
			c.fail(verdict.Unreadable)
		}
		data, ok = out, true
	}
	return data, ok
}

// charset returns the charset that a Content-Type declares, or nil for UTF-8 or none.
func (c *collector) charset(contentType string) encoding.Encoding {
	if !strings.Contains(strings.ToLower(contentType), "charset") {
		return nil
	}
	_, params, _ := mime.ParseMediaType(contentType)
	charset, err := htmlindex.Get(params["charset"])
	if err != nil || charset == encoding.Replacement {
		c.fail(verdict.Unreadable)
		return nil
	}
	switch name, _ := htmlindex.Name(charset); name {
	case "utf-8":
		return nil
	case "utf-16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	default:
		return charset
	}
}
