// Package payload reads the fields of a request in every way that the app behind might, and
// replays the very bytes that were sent.
package payload

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/verdict"
)

// Limits past which a request is [verdict.TooLarge].
const (
	// maxBody bounds a body, before and after decompression, without its file parts. Escapes can
	// make the largest text six times as long.
	maxBody   = 8 * verdict.MaxTextBytes
	maxFields = 1 << 16
	maxDepth  = 64
)

// maxHead is how much of a multipart body stays in memory. The rest goes to a [Spool].
const maxHead = 2 * verdict.MaxTextBytes

const (
	formMedia = "application/x-www-form-urlencoded"
	// multipartMedia starts every multipart type.
	multipartMedia = "multipart/"
)

// Payload is what a request carries.
type Payload struct {
	Fields Fields
	// Problem, if set, says why Fields may lack something that the app will find.
	Problem verdict.Reason
	// MayHide says that what Fields lacks may be a field that [Read] was told to watch for.
	MayHide bool
	// Body yields the bytes that were sent, and then the error, if any, that ended them.
	Body io.ReadCloser

	upload *upload
}

// Read reads r's query and body. Of a large multipart body it reads only the start: see
// [Payload.Pending]. So it does of a form that is too large, if there are fields to watch for. The
// caller must call [Payload.Finish].
func Read(r *http.Request, watched ...Name) *Payload {
	p := &Payload{Body: r.Body}
	var found collector
	found.query(r.URL.RawQuery)
	found.parsedEarlier(r)
	if r.Body != nil && r.Body != http.NoBody {
		p.readBody(r, &found, watched)
	}
	p.Fields, p.Problem = found.fields, found.problem
	return p
}

func (p *Payload) readBody(r *http.Request, found *collector, watched []Name) {
	types, encodings := r.Header["Content-Type"], contentEncodings(r.Header)
	streams := len(types) == 1 && len(encodings) == 0 && isMultipart(mediaType(types[0]))
	limit := int64(maxBody)
	if streams {
		limit = maxHead
	}
	// Content-Length is only a hint: it is absent from chunked bodies, and stale after a
	// middleware has decompressed one.
	head := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 64<<10)+bytes.MinRead))
	n, err := head.ReadFrom(io.LimitReader(r.Body, limit+1))
	search := watch(watched, types)
	switch {
	case err != nil:
		found.fail(readProblem(err))
		p.Body = replay(r.Body, head, failed{err})
	case n <= limit:
		found.body(head.Bytes(), types, encodings)
		if search != nil && found.problem != "" {
			_, _ = search.Write(head.Bytes())
			p.MayHide = search.found
		}
		p.Body = replay(r.Body, head)
	case streams:
		p.upload = startUpload(head.Bytes(), r.Body, search, func(c *collector, body io.Reader) { c.multipart(body, types[0], true) })
		p.Body = replay(r.Body, head, p.upload)
	case search != nil:
		found.fail(verdict.TooLarge)
		p.upload = startUpload(head.Bytes(), r.Body, search, func(c *collector, _ io.Reader) { c.fail(verdict.TooLarge) })
		p.Body = replay(r.Body, head, p.upload)
	default:
		found.fail(verdict.TooLarge)
		p.Body = replay(r.Body, head, r.Body)
	}
}

// body reads a whole body both as it is and decompressed, because most apps ignore
// Content-Encoding and some obey it.
func (c *collector) body(data []byte, types, encodings []string) {
	if len(data) == 0 {
		return
	}
	if len(types) == 0 {
		types = []string{""}
	}
	if len(types) > 2 || len(encodings) > 2 {
		c.fail(verdict.Unreadable)
		return
	}
	exact := len(types) == 1
	if plain, ok := c.decompress(data, encodings); ok {
		c.form(data, reading{})
		data, exact = plain, false
	}
	for _, contentType := range types {
		c.typed(data, contentType, exact)
	}
}

// typed reads a body as its declared type, and as whatever else it looks like.
func (c *collector) typed(data []byte, contentType string, exact bool) {
	media := mediaType(contentType)
	if isMultipart(media) {
		c.multipart(bytes.NewReader(data), contentType, exact)
		c.json(data, reading{})
		return
	}
	as := reading{charset: c.charset(contentType)}
	declaredForm := media == formMedia
	if !declaredForm && c.jsonIn(data, as.charset, exact && media == "application/json") {
		return
	}
	as.exact = exact && declaredForm
	c.form(data, as)
	switch {
	case declaredForm:
		c.jsonIn(data, as.charset, false)
	case strings.Contains(media, "json") || startsObject(data):
		// The app's parser may allow what ours does not, such as comments.
		c.fail(verdict.Unreadable)
	case strings.HasSuffix(media, "xml"):
		// Echo's Bind reads XML too, and by the names of the app's struct fields.
		c.fail(verdict.Unreadable)
	}
}

// parsedEarlier takes the fields of a body that an earlier middleware has consumed.
func (c *collector) parsedEarlier(r *http.Request) {
	for name, values := range r.PostForm {
		for _, value := range values {
			c.add(name, value, reading{exact: true})
		}
	}
}

func mediaType(contentType string) string {
	if i := strings.IndexAny(contentType, ";,"); i >= 0 {
		contentType = contentType[:i]
	}
	return strings.ToLower(strings.TrimSpace(contentType))
}

func isMultipart(media string) bool { return strings.HasPrefix(media, multipartMedia) }

// parameters parses a header such as Content-Type. It reports false if there is a parameter that
// is not among those allowed, since parsers disagree on where such a one ends.
func parameters(header string, allowed ...string) (map[string]string, bool) {
	_, params, err := mime.ParseMediaType(header)
	for name := range params {
		if !slices.Contains(allowed, name) {
			return nil, false
		}
	}
	return params, err == nil
}

func readProblem(err error) verdict.Reason {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return verdict.TooLarge
	}
	return verdict.Unreadable
}

func replay(original io.Closer, parts ...io.Reader) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(parts...), original}
}

// failed is a reader that only returns its error.
type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }
