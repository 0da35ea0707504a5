package prose

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// char is a folded character and its bytes in the text as posted. Beyond ASCII there are only
// letters and digits.
type char struct {
	r          rune
	start, end int32
}

func (c char) alphanumeric() bool { return c.r >= utf8.RuneSelf || c.letter() || c.digit() }
func (c char) letter() bool       { return c.r < utf8.RuneSelf && isLetter(byte(c.r)) }
func (c char) digit() bool        { return '0' <= c.r && c.r <= '9' }
func (c char) in(set string) bool {
	return c.r < utf8.RuneSelf && strings.IndexByte(set, byte(c.r)) >= 0
}

// chunk is the characters between two spaces.
type chunk []char

// hasPrefix reports whether c starts with the lower-case ASCII text s, in any case.
func (c chunk) hasPrefix(s string) bool {
	if len(c) < len(s) {
		return false
	}
	for i := range len(s) {
		if c[i].r >= utf8.RuneSelf || lower(byte(c[i].r)) != s[i] {
			return false
		}
	}
	return true
}

func (c chunk) is(s string) bool { return len(c) == len(s) && c.hasPrefix(s) }

// span counts the characters at the start of c that pass the test.
func (c chunk) span(test func(char) bool) int {
	for i, ch := range c {
		if !test(ch) {
			return i
		}
	}
	return len(c)
}

// listNumber reports "1.", "12)" and "(3)".
func (c chunk) listNumber() bool {
	if c.hasPrefix("(") {
		c = c[1:]
	}
	digits := c.span(char.digit)
	return 1 <= digits && digits <= 2 && len(c) == digits+1 && c[digits].in(".)")
}

// rule reports a bullet, a line across the page or a table's border.
func (c chunk) rule() bool {
	return c.span(func(ch char) bool { return ch.in("-+=:|*_#>~") }) == len(c) && !c.is(":")
}

// shortcode reports the name of an emoji, such as ":thumbs_up:".
func (c chunk) shortcode() bool {
	const longest = 40
	if len(c) < 4 || len(c) > longest || c[0].r != ':' || c[len(c)-1].r != ':' {
		return false
	}
	return c.span(func(ch char) bool { return ch.alphanumeric() || ch.in(":_+-") }) == len(c)
}

// clitic reports the letters after the apostrophe of a contraction.
func (c chunk) clitic() bool {
	return len(c) <= 2 && slices.ContainsFunc([]string{"s", "t", "m", "d", "re", "ve", "ll"}, c.is)
}

// withoutAddress takes a URL or an e-mail address out of c, and leaves the punctuation round it.
func (c chunk) withoutAddress() chunk {
	start := c.addressStart()
	if start < 0 {
		return c
	}
	end := len(c)
	for end > start && c[end-1].in(`.,;:!?)"'`) {
		end--
	}
	return slices.Delete(c, start, end)
}

func (c chunk) addressStart() int {
	word, mailbox := 0, 0 // Where the present run of letters, and of an address's characters, began.
	afterAt := false
	for i, ch := range c {
		if ch.alphanumeric() {
			continue
		}
		switch {
		case i > word && c[i:].hasPrefix("://"), c[word:i].is("www") && ch.r == '.':
			return word
		case ch.r == '@' && i > mailbox:
			afterAt = true
		case ch.r == '.' && afterAt && i+1 < len(c) && c[i+1].letter():
			return mailbox
		case !ch.in("._+-"):
			mailbox, afterAt = i+1, false
		}
		word = i + 1
	}
	return -1
}
