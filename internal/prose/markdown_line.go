package prose

import "strings"

// cursor stands on the first character of a Markdown line that is neither space nor a marker.
type cursor struct {
	src    string // Ends with the line.
	at     int
	column int // Of src[at], with tab stops of four.
	used   int // The columns that containers have taken.
}

func (c *cursor) rest() string { return c.src[c.at:] }
func (c *cursor) indent() int  { return c.column - c.used }

func (c *cursor) skipSpace() {
	for ; c.at < len(c.src); c.at++ {
		switch c.src[c.at] {
		case ' ':
			c.column++
		case '\t':
			c.column += 4 - c.column%4
		default:
			return
		}
	}
}

// take consumes a marker of n bytes, and moves past the space after it.
func (c *cursor) take(n int) {
	c.at += n
	c.column += n
	c.used = c.column
	c.skipSpace()
}

func (c *cursor) quoteMarker() bool {
	if !strings.HasPrefix(c.rest(), ">") {
		return false
	}
	c.take(1)
	c.used += min(c.indent(), 1)
	return true
}

// container consumes the marker that starts a quote or a list item.
func (c *cursor) container(interruptsParagraph bool) (container int, ok bool) {
	if c.quoteMarker() {
		return quoteContainer, true
	}
	rest := c.rest()
	n := listMarker(rest)
	if n == 0 || thematicBreak(rest) {
		return 0, false
	}
	empty := strings.TrimLeft(rest[n:], " \t") == ""
	if interruptsParagraph && (empty || n > 1 && rest[:n-1] != "1") {
		return 0, false
	}
	before := c.used
	c.take(n)
	if empty || c.indent() > 4 {
		c.used++
	} else {
		c.used = c.column
	}
	return c.used - before, true
}

// listMarker is the length of the bullet or number that starts line, or 0.
func listMarker(line string) int {
	const maxDigits = 9
	n := 0
	for n < len(line) && n < maxDigits && isDigit(line[n]) {
		n++
	}
	ends := ".)"
	if n == 0 {
		ends = "-+*"
	}
	if n == len(line) || strings.IndexByte(ends, line[n]) < 0 || n+1 < len(line) && line[n+1] != ' ' && line[n+1] != '\t' {
		return 0
	}
	return n + 1
}

func thematicBreak(line string) bool {
	mark := line[:1]
	return strings.ContainsAny(mark, "-*_") && strings.TrimLeft(line, mark+" \t") == "" && strings.Count(line, mark) >= 3
}

// runLength counts how often the first byte of s stands at its start.
func runLength(s string) int { return len(s) - len(strings.TrimLeft(s, s[:1])) }
