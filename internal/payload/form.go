package payload

import (
	"bytes"
	"encoding/hex"
	"strings"
)

// query reads a URL's query. To Go a "#" is part of it, but most servers drop that and all after it.
func (c *collector) query(query string) {
	before, _, cut := strings.Cut(query, "#")
	c.form([]byte(query), reading{exact: !cut, query: true})
	if cut {
		c.form([]byte(before), reading{query: true, other: true})
	}
}

// form reads URL-encoded fields.
func (c *collector) form(data []byte, as reading) {
	for pair := range bytes.SplitSeq(data, []byte("&")) {
		if c.full() {
			return
		}
		c.pair(pair, as)
		if bytes.IndexByte(pair, ';') >= 0 {
			c.semicolons(pair, as)
		}
	}
}

// semicolons reads a pair as Rack 2 does, where ";" also separates fields.
func (c *collector) semicolons(pair []byte, as reading) {
	as.exact, as.other = false, true
	for piece := range bytes.SplitSeq(pair, []byte(";")) {
		if c.full() {
			return
		}
		c.pair(piece, as)
	}
}

func (c *collector) pair(pair []byte, as reading) {
	if len(pair) > 0 {
		name, value, _ := bytes.Cut(pair, []byte("="))
		c.add(unescape(name), unescape(value), as)
	}
}

// unescape keeps a malformed escape as it is, like PHP and Node. net/url would drop the field.
func unescape(s []byte) string {
	out := make([]byte, 0, len(s))
	var b [1]byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '+' {
			c = ' '
		} else if c == '%' && i+2 < len(s) {
			if _, err := hex.Decode(b[:], s[i+1:i+3]); err == nil {
				c, i = b[0], i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}
