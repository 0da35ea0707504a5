package prose

import (
	"regexp"
	"strings"
)

var (
	inlineTag = regexp.MustCompile(`^(?:<[a-zA-Z][a-zA-Z0-9-]*` +
		`(?:\s+[a-zA-Z_:][\w.:-]*(?:\s*=\s*(?:[^\s"'=<>` + "`" + `]+|'[^'<]*'|"[^"<]*"))?)*\s*/?>|</[a-zA-Z][a-zA-Z0-9-]*\s*>)`)
	autolink = regexp.MustCompile(`^<[a-zA-Z][a-zA-Z0-9+.-]{1,31}:[^\s<>]*>`)

	startsInline = [256]bool{'\\': true, '`': true, '*': true, '<': true, '[': true, ']': true}
)

// cut is a part of a paragraph that is not shown as it stands.
type cut struct {
	kind       cutKind
	start, end int
}

type cutKind int

const (
	bracket cutKind = iota // A "[" that opens no link so far, and so is shown.
	silent                 // Leaves no trace, so that it cannot split a word.
	parting                // Parts words.
	escaped                // A backslash and the character that it protects.
	rawTag
)

// inlines reads the inside of Markdown paragraphs.
type inlines struct {
	*reader
	definitions map[string]bool
	discourse   bool

	cuts     []cut
	brackets []int // The cuts that may yet open a link.
	linkAt   int   // Where the last link began. No link holds another.
}

func (in *inlines) paragraph(start, end int) {
	in.cuts, in.brackets, in.linkAt = in.cuts[:0], in.brackets[:0], -1
	src := in.src[:end]
	for i := start; i < end; {
		if startsInline[src[i]] {
			i = in.markup(src, i)
		} else {
			i++
		}
	}
	at := start
	for _, c := range in.cuts {
		in.showEntities(at, c.start)
		switch c.kind {
		case bracket:
			in.show(c.start, c.end)
		case escaped:
			in.show(c.start+1, c.end)
		case parting:
			in.space()
		case rawTag:
			in.html(c.start, c.end)
		case silent:
		}
		at = c.end
	}
	in.showEntities(at, end)
}

// markup reads what starts at src[i], and returns where to go on.
func (in *inlines) markup(src string, i int) int {
	rest := src[i:]
	switch rest[0] {
	case '\\':
		if len(rest) > 1 && '!' <= rest[1] && rest[1] <= '~' && !isLetter(rest[1]) && !isDigit(rest[1]) {
			return in.cut(escaped, i, i+2)
		}
	case '*':
		return in.cut(silent, i, i+runLength(rest))
	case '`':
		run := runLength(rest)
		if n := in.search(rest[run:], func(s string) int { return codeSpanEnd(s, run) }); n >= 0 {
			return in.cut(parting, i, i+run+n)
		}
		return i + run
	case '<':
		return in.angle(rest, i)
	case '[':
		return in.openBracket(src, i)
	case ']':
		return in.closeBracket(src, i)
	}
	return i + 1
}

func (in *inlines) cut(kind cutKind, start, end int) int {
	in.cuts = append(in.cuts, cut{kind, start, end})
	return end
}

// search runs find, which gives an offset in s or -1, and pays for a failure with fuel.
func (r *reader) search(s string, find func(string) int) int {
	if r.fuel <= 0 {
		return -1
	}
	n := find(s)
	if n < 0 {
		r.fuel -= len(s)
	}
	return n
}

// codeSpanEnd is the offset after the first run of exactly n backticks, or -1.
func codeSpanEnd(s string, n int) int {
	for at := 0; ; {
		i := strings.IndexByte(s[at:], '`')
		if i < 0 {
			return -1
		}
		run := runLength(s[at+i:])
		if at += i + run; run == n {
			return at
		}
	}
}

func (in *inlines) angle(rest string, i int) int {
	if strings.HasPrefix(rest, "<!--") {
		if n := in.search(rest[2:], func(s string) int { return strings.Index(s, "-->") }); n >= 0 {
			return in.cut(silent, i, i+2+n+len("-->"))
		}
		return i + 1
	}
	// Neither pattern passes a "<", so no byte is searched twice.
	if next := strings.IndexByte(rest[1:], '<'); next >= 0 {
		rest = rest[:next+1]
	}
	if tag := inlineTag.FindString(rest); tag != "" {
		return in.cut(rawTag, i, i+len(tag))
	}
	if link := autolink.FindString(rest); link != "" {
		return in.cut(parting, i, i+len(link))
	}
	return i + 1
}

func (in *inlines) openBracket(src string, i int) int {
	if in.discourse {
		if tag, ok := in.bbTagAt(i, len(src)); ok && !strings.HasPrefix(src[tag.end:], "(") {
			if tag.name == "code" && !tag.closing {
				if n := in.search(src[i:], func(s string) int { return strings.Index(s, "[/code]") }); n >= 0 {
					return in.cut(parting, i, i+n+len("[/code]"))
				}
			}
			if bbInline[tag.name] {
				return in.cut(silent, i, tag.end)
			}
			return in.cut(parting, i, tag.end)
		}
	}
	in.brackets = append(in.brackets, len(in.cuts))
	return in.cut(bracket, i, i+1)
}

// closeBracket keeps the text of a link, and nothing of an image.
func (in *inlines) closeBracket(src string, i int) int {
	if len(in.brackets) == 0 {
		return i + 1
	}
	opener := in.brackets[len(in.brackets)-1]
	in.brackets = in.brackets[:len(in.brackets)-1]
	start := in.cuts[opener].start
	image := start > 0 && src[start-1] == '!' && (opener == 0 || in.cuts[opener-1].end < start)
	if !image && start < in.linkAt {
		return i + 1
	}
	n := in.target(src[i+1:])
	if n < 0 {
		return i + 1
	}
	if image {
		in.cuts = in.cuts[:opener]
		return in.cut(parting, start-1, i+1+n)
	}
	in.cuts[opener].kind, in.linkAt = silent, start
	return in.cut(silent, i, i+1+n)
}

// target is the length of the "(url)" or "[label]" that starts s, or -1.
func (in *inlines) target(s string) int {
	switch {
	case strings.HasPrefix(s, "(") && in.fuel > 0:
		n, ok := inlineTarget(s)
		if ok {
			return n
		}
		in.fuel -= n
	case strings.HasPrefix(s, "[") && in.definitions != nil:
		if n := strings.IndexAny(s[1:], "[]"); n >= 0 && s[1+n] == ']' && in.definitions[strings.ToLower(s[1:1+n])] {
			return n + 2
		}
	}
	return -1
}

// inlineTarget reads `(url "title")`. It returns how far it got, and whether that was the end.
func inlineTarget(s string) (int, bool) {
	i := skipSpaces(s, 1)
	if i < len(s) && s[i] == '<' {
		if i = skipTo(s, i+1, "<>\n"); i == len(s) || s[i] != '>' {
			return i, false
		}
		i++
	} else {
		for depth := 0; ; i++ {
			if i = skipTo(s, i, "() \t\r\n"); i < len(s) && s[i] == '(' {
				depth++
			} else if depth == 0 {
				break
			} else if depth--; i == len(s) || s[i] != ')' {
				return i, false
			}
		}
	}
	if title := skipSpaces(s, i); title > i && title < len(s) && strings.IndexByte(`"'(`, s[title]) >= 0 {
		stops := s[title : title+1]
		if stops == "(" {
			stops = "()"
		}
		if i = skipTo(s, title+1, stops); i == len(s) || s[i] == '(' {
			return i, false
		}
		i++
	}
	i = skipSpaces(s, i)
	return i + 1, i < len(s) && s[i] == ')'
}

func skipSpaces(s string, i int) int {
	for i < len(s) && isSpace(s[i]) {
		i++
	}
	return i
}

// skipTo finds the first of stops from s[i] on that no backslash protects, or the end of s.
func skipTo(s string, i int, stops string) int {
	for ; i < len(s) && strings.IndexByte(stops, s[i]) < 0; i++ {
		if s[i] == '\\' && i+1 < len(s) && !isSpace(s[i+1]) {
			i++
		}
	}
	return i
}
