package prose

import (
	"iter"
	"regexp"
	"strings"
)

// maxNesting is how deep lists and quotes are followed. Deeper markers are read as text.
const maxNesting = 32

var (
	linkDefinition = regexp.MustCompile(`^\[([^\[\]^][^\[\]]*)\]:[ \t]*(?:<[^<>]*>|[^\s<]\S*)` +
		`(?:[ \t]+(?:"[^"]*"|'[^']*'|\([^()]*\)))?[ \t]*$`)
	htmlBlockName = regexp.MustCompile(`^</?([a-zA-Z][a-zA-Z0-9]*)(?:[ \t>]|/>|$)`)
)

type leafKind int

const (
	noLeaf leafKind = iota
	paragraph
	htmlBlock
	fencedCode
)

// leaf is a paragraph or an HTML block outside any quote.
type leaf struct {
	kind       leafKind
	start, end int
	inList     bool
}

// quoteContainer stands for a quote among the open containers. A list item is its content's indent.
const quoteContainer = 0

// blocks finds CommonMark's block structure, a line at a time. General parsers take quadratic time
// on nested markers, and many times the budget of a post on ordinary text.
type blocks struct {
	src         string
	leaves      []leaf
	definitions map[string]bool
	bbBlocks    map[int]int

	containers []int
	quotes     int
	emptyItem  bool // The innermost container is a list item with nothing in it yet.
	current    leafKind
	closer     string // What ends the current fence or HTML block. Empty: a blank line.
	skipTo     int
}

// markdown reads the post as CommonMark with inline HTML.
func (r *reader) markdown(discourse bool) {
	b := blocks{src: r.src}
	if discourse {
		b.bbBlocks = r.discourseBlocks()
	}
	for start, end := range lines(r.src) {
		if start >= b.skipTo {
			b.line(cursor{src: r.src[:end], at: start})
		}
	}
	in := inlines{reader: r, definitions: b.definitions, discourse: discourse}
	for _, l := range b.leaves {
		height := len(r.stack)
		if l.kind == htmlBlock {
			r.html(l.start, l.end)
		} else {
			in.paragraph(l.start, l.end)
		}
		r.newline()
		// The end of a list item closes what was left open in it; that of a paragraph, all but blocks.
		for len(r.stack) > height && (l.inList || l.kind == paragraph && !blockElements[r.stack[len(r.stack)-1].name]) {
			r.pop()
		}
	}
}

// lines yields the bounds of each line, without its end.
func lines(src string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		at := 0
		for line := range strings.Lines(src) {
			next := at + len(line)
			for part := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), "\r") {
				if !yield(at, at+len(part)) {
					return
				}
				at += len(part) + 1
			}
			at = next
		}
	}
}

func (b *blocks) line(c cursor) {
	c.skipSpace()
	matched := b.matchContainers(&c)
	if matched == len(b.containers) && b.continueVerbatim(&c) {
		return
	}
	for matched < maxNesting && c.indent() < 4 {
		container, ok := c.container(b.current == paragraph && matched == len(b.containers))
		if !ok {
			break
		}
		b.closeFrom(matched)
		b.containers = append(b.containers, container)
		if container == quoteContainer {
			b.quotes++
		}
		b.emptyItem = container != quoteContainer && c.rest() == ""
		matched++
	}
	b.leaf(&c, matched)
}

// matchContainers consumes the markers of the open containers, and counts those that go on.
func (b *blocks) matchContainers(c *cursor) int {
	emptyItem := b.emptyItem
	b.emptyItem = false
	for i, width := range b.containers {
		switch {
		case width == quoteContainer:
			if c.indent() >= 4 || !c.quoteMarker() {
				return i
			}
		case c.rest() == "":
			if emptyItem && i == len(b.containers)-1 {
				return i
			}
		case c.indent() >= width:
			c.used += width
		default:
			return i
		}
	}
	return len(b.containers)
}

// continueVerbatim takes a line of a fence or an HTML block, in which Markdown means nothing.
func (b *blocks) continueVerbatim(c *cursor) bool {
	rest := c.rest()
	switch b.current {
	case fencedCode:
		if c.indent() < 4 && strings.HasPrefix(rest, b.closer) &&
			strings.TrimRight(strings.TrimLeft(rest, b.closer[:1]), " \t") == "" {
			b.current = noLeaf
		}
	case htmlBlock:
		b.extend(c)
		if b.closer == "" && rest == "" || b.closer != "" && strings.Contains(strings.ToLower(rest), b.closer) {
			b.current = noLeaf
		}
	default:
		return false
	}
	return true
}

// leaf takes what is left of a line after its containers' markers.
func (b *blocks) leaf(c *cursor, matched int) {
	rest := c.rest()
	inParagraph := b.current == paragraph
	if rest == "" || c.indent() >= 4 && !inParagraph {
		b.closeFrom(matched)
		return
	}
	if c.indent() < 4 && b.startBlock(c, matched) {
		return
	}
	if inParagraph { // Even without its containers' markers: a lazy continuation.
		b.extend(c)
		return
	}
	b.closeFrom(matched)
	if rest[0] == '[' && b.define(rest) {
		return
	}
	if matched > 0 && (strings.HasPrefix(rest, "[x] ") || strings.HasPrefix(rest, "[X] ")) {
		c.at += len("[x] ")
	}
	b.begin(paragraph, c)
}

// startBlock starts any block but a paragraph, if the line begins one.
func (b *blocks) startBlock(c *cursor, matched int) bool {
	rest := c.rest()
	run := runLength(rest)
	switch first := rest[0]; {
	case first == '#' && run <= 6 && (run == len(rest) || isSpace(rest[run])):
		b.closeFrom(matched)
		b.begin(paragraph, c)
		b.current = noLeaf
	case run >= 3 && (first == '~' || first == '`' && !strings.Contains(rest[run:], "`")):
		b.closeFrom(matched)
		b.current, b.closer = fencedCode, rest[:run]
	case thematicBreak(rest),
		(first == '=' || first == '-') && b.current == paragraph && matched == len(b.containers) &&
			strings.TrimRight(rest[run:], " \t") == "":
		b.closeFrom(matched)
	case first == '[' && b.quotes == 0 && b.bbBlocks[c.at] > 0:
		b.closeFrom(matched)
		b.skipTo = b.bbBlocks[c.at]
	case first == '<':
		closer, ok := htmlBlockStart(rest, b.current == paragraph)
		if !ok {
			return false
		}
		b.closeFrom(matched)
		b.begin(htmlBlock, c)
		b.closer = closer
		b.continueVerbatim(c)
	default:
		return false
	}
	return true
}

// htmlBlockStart reports whether line starts an HTML block, and what ends it.
func htmlBlockStart(line string, inParagraph bool) (closer string, ok bool) {
	if strings.HasPrefix(line, "<!--") {
		return "-->", true
	}
	if match := htmlBlockName.FindStringSubmatch(line); match != nil {
		name := strings.ToLower(match[1])
		if line[1] != '/' && (name == "pre" || name == "script" || name == "style" || name == "textarea") {
			return "</" + name + ">", true
		}
		if blockElements[name] {
			return "", true
		}
	}
	return "", !inParagraph && len(inlineTag.FindString(line)) == len(strings.TrimRight(line, " \t"))
}

func (b *blocks) define(line string) bool {
	match := linkDefinition.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	if b.definitions == nil {
		b.definitions = map[string]bool{}
	}
	b.definitions[strings.ToLower(match[1])] = true
	return true
}

func (b *blocks) begin(kind leafKind, c *cursor) {
	b.current = kind
	if b.quotes == 0 {
		b.leaves = append(b.leaves, leaf{kind: kind, start: c.at, end: len(c.src), inList: len(b.containers) > 0})
	}
}

func (b *blocks) extend(c *cursor) {
	if b.quotes == 0 {
		b.leaves[len(b.leaves)-1].end = len(c.src)
	}
}

// closeFrom ends the current leaf, and all containers but the first n.
func (b *blocks) closeFrom(n int) {
	for _, container := range b.containers[n:] {
		if container == quoteContainer {
			b.quotes--
		}
	}
	b.containers, b.current = b.containers[:n], noLeaf
}
