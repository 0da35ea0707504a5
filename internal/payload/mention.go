package payload

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
)

// mentions searches a form that no parser can read in full for the names of some fields. It goes by
// letters and digits alone, so that no escape, quote or line break within a name hides it.
type mentions struct {
	keys    [][]byte
	longest int
	// pairs says that the body is URL-encoded, so that values can be told from names.
	pairs bool

	found, inValue bool
	// escape is a percent escape that has begun.
	escape []byte
	// letters starts with the end of the last write, in which a name may have begun.
	letters []byte
}

// watch returns nil if there are no names, or if no app would take the body for a form.
func watch(names []Name, types []string) *mentions {
	declares := func(prefix string) bool {
		return slices.ContainsFunc(types, func(t string) bool { return strings.HasPrefix(mediaType(t), prefix) })
	}
	if len(names) == 0 || !declares(formMedia) && !declares(multipartMedia) {
		return nil
	}
	m := &mentions{pairs: !declares(multipartMedia)}
	for _, name := range names {
		m.keys, m.longest = append(m.keys, []byte(name.key)), max(m.longest, len(name.key))
	}
	return m
}

// Write implements [io.Writer], and never fails.
func (m *mentions) Write(p []byte) (int, error) {
	for _, c := range p {
		if m.pairs {
			if m.inValue = c == '=' || m.inValue && c != '&' && c != ';'; m.inValue {
				continue
			}
			c = m.unescape(c)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c >= 0x80 {
			m.letters = append(m.letters, c)
		}
	}
	m.found = m.found || slices.ContainsFunc(m.keys, func(key []byte) bool { return bytes.Contains(m.letters, key) })
	m.letters = append(m.letters[:0], m.letters[max(0, len(m.letters)-m.longest):]...)
	return len(p), nil
}

// unescape takes the next byte of a name. It returns 0 until an escape is complete.
func (m *mentions) unescape(c byte) byte {
	if c == '%' {
		m.escape = append(m.escape[:0], c)
		return 0
	}
	if len(m.escape) == 0 || strings.IndexByte("0123456789abcdefABCDEF", c) < 0 {
		m.escape = m.escape[:0]
		return c
	}
	var decoded [1]byte
	if m.escape = append(m.escape, c); len(m.escape) == len("%00") {
		_, _ = hex.Decode(decoded[:], m.escape[1:]) // Both are hex digits.
		m.escape = m.escape[:0]
	}
	return decoded[0]
}
