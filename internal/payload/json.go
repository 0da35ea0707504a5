package payload

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/byline-gateway/byline/verdict"
)

var byteOrderMark = []byte("\ufeff")

func startsObject(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(bytes.TrimPrefix(data, byteOrderMark), " \t\r\n"), []byte("{"))
}

// jsonIn reads data as JSON, in its declared charset and as UTF-8. It reports whether either is valid.
func (c *collector) jsonIn(data []byte, charset encoding.Encoding, exact bool) bool {
	if charset != nil {
		if decoded, err := charset.NewDecoder().Bytes(data); err == nil && !bytes.Equal(decoded, data) {
			valid := c.json(decoded, reading{})
			return c.json(data, reading{other: true}) || valid
		}
	}
	return c.json(data, reading{exact: exact})
}

// json reads the first JSON value in data, and reports whether that is valid and all there is.
// Fields before a fault are kept, since a streaming decoder has stored them by then.
func (c *collector) json(data []byte, as reading) bool {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, byteOrderMark))
	if len(data) == 0 || data[0] != '{' && data[0] != '[' {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return c.jsonValue(decoder, Name{}, as) && decoder.InputOffset() == int64(len(data))
}

func (c *collector) jsonValue(decoder *jsontext.Decoder, name Name, as reading) bool {
	token, err := decoder.ReadToken()
	if err != nil || c.full() {
		return false
	}
	kind := token.Kind()
	if kind != '{' && kind != '[' && kind != 'n' {
		c.addNamed(name, token.String(), as)
		return true
	}
	c.addNamed(name, "", reading{opaque: true})
	if kind == 'n' {
		return true
	}
	if decoder.StackDepth() > maxDepth {
		c.fail(verdict.TooLarge)
		return false
	}
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		member, how := name, as
		if kind == '{' {
			key, err := decoder.ReadToken()
			if err != nil {
				return false
			}
			spelling := key.String()
			member = name.child(spelling)
			// A flat "a.b" is not the nested field of that name.
			how.exact = as.exact && !strings.ContainsAny(spelling, ".[]")
		}
		if !c.jsonValue(decoder, member, how) {
			return false
		}
	}
	_, err = decoder.ReadToken()
	return err == nil
}

// child names a member of the object n. Both parts are cut short, so that many members under one
// huge name cost no more than their own bytes.
func (n Name) child(spelling string) Name {
	key := n.key + looseKey(spelling)
	if n.exact != "" {
		spelling = n.exact + "." + spelling
	}
	return Name{spelling[:min(len(spelling), 4*maxKey)], key[:min(len(key), maxKey+1)]}
}
