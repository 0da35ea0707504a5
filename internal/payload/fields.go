package payload

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"

	"github.com/byline-gateway/byline/verdict"
)

const (
	// maxKey is longer than the key of any field that a route can name.
	maxKey = 128
	// maxTexts bounds the scoring work that one request can cause.
	maxTexts = 8
)

// Name names a field. Nested fields are written "post[raw]" or "post.raw", which mean the same.
type Name struct{ exact, key string }

// NewName returns the name with this spelling.
func NewName(spelling string) Name { return Name{dotted(spelling), looseKey(spelling)} }

// Valid reports whether a field can have this name.
func (n Name) Valid() bool { return n.key != "" && len(n.key) <= maxKey }

func dotted(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "[", "."), "]", "")
}

// looseKey is the same for all spellings that some framework takes for one name: Go's decoders
// ignore case, PHP ends a name at NUL and turns dots and spaces into underscores, Rack drops stray
// brackets, and "a[0]" or "a[]" is a list that an app may join.
func looseKey(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	inIndex := false
	return strings.Map(func(r rune) rune {
		inIndex = r == '[' || inIndex && unicode.IsDigit(r)
		if inIndex || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// reading is one way to understand a request.
type reading struct {
	// exact means that every app reads the field this way.
	exact bool
	query bool
	// opaque marks what is not text but can displace text of the same name: a file, or a JSON
	// object, array or null.
	opaque  bool
	charset encoding.Encoding
	// other marks a second reading of a value that is already there.
	other bool
}

type field struct {
	name                        Name
	value                       string
	exact, query, opaque, other bool
}

// Fields are the fields of a request, under all its readings.
type Fields []field

// collector gathers fields within the limits.
type collector struct {
	fields  Fields
	seen    int
	problem verdict.Reason
}

func (c *collector) fail(reason verdict.Reason) { c.problem = cmp.Or(c.problem, reason) }

func (c *collector) full() bool { return c.seen > maxFields }

func (c *collector) add(name, value string, as reading) {
	c.addNamed(NewName(name), value, as)
}

func (c *collector) addNamed(name Name, value string, as reading) {
	if c.seen++; c.full() {
		c.fail(verdict.TooLarge)
	}
	if c.full() || !name.Valid() {
		return
	}
	if as.charset != nil {
		if decoded, err := as.charset.NewDecoder().String(value); err == nil && decoded != value {
			c.fields = append(c.fields, field{name: name, value: decoded, query: as.query, other: as.other})
			as.other = true
		}
	}
	c.fields = append(c.fields, field{name, value, as.exact, as.query, as.opaque, as.other})
}

// Values returns everything that some app might take as the value of a field.
func (fs Fields) Values(name Name) []string {
	var values []string
	for i := range fs {
		if f := &fs[i]; f.name.key == name.key && !f.opaque {
			values = append(values, f.value)
		}
	}
	return values
}

// First returns the first of a field's values, or "".
func (fs Fields) First(name Name) string {
	if values := fs.Values(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// Texts returns the different texts that an app might save from the named fields: each value, and
// a repeated field's values joined. It reports false, with as many as fit, if they are past the limits.
func (fs Fields) Texts(names []Name) (texts []string, ok bool) {
	ok = true
	keep := func(text string) {
		switch {
		case slices.Contains(texts, text):
		case len(text) > verdict.MaxTextBytes || len(texts) == maxTexts:
			ok = false
		default:
			texts = append(texts, text)
		}
	}
	for _, name := range names {
		var pieces []string
		for i := range fs {
			if f := &fs[i]; f.name.key == name.key && !f.opaque {
				keep(f.value)
				if !f.other && f.value != "" {
					pieces = append(pieces, f.value)
				}
			}
		}
		if len(pieces) > 1 {
			keep(strings.Join(pieces, "\n"))
		}
	}
	return texts, ok
}

// maxCertainFields is well below the 1,000 fields after which PHP and Node drop the rest unread.
const maxCertainFields = 500

// Certain returns a field's value if every app would read just that. Whatever lets a post go
// unchecked must rest on this, never on [Fields.Values].
func (fs Fields) Certain(name Name) (value string, ok bool) {
	if len(fs) > maxCertainFields {
		return "", false
	}
	seen, child := false, name.exact+"."
	for i := range fs {
		f := &fs[i]
		if strings.HasPrefix(f.name.exact, child) {
			return "", false
		}
		if f.name.key != name.key {
			continue
		}
		if f.opaque || seen && f.value != value {
			return "", false
		}
		value, seen = f.value, true
		ok = ok || f.exact && f.name.exact == name.exact
	}
	return value, ok
}

// Together reports whether the named fields are all in the query or all in the body. An app that
// reads only one of the two then sees all of them or none.
func (fs Fields) Together(names ...Name) bool {
	var inQuery, inBody bool
	for i := range fs {
		if f := &fs[i]; slices.ContainsFunc(names, func(n Name) bool { return n.key == f.name.key }) {
			inQuery, inBody = inQuery || f.query, inBody || !f.query
		}
	}
	return !inQuery || !inBody
}
