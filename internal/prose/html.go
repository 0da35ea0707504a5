package prose

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

var (
	// blockElements start a new line. They are also those that start an HTML block in CommonMark.
	blockElements = setOf(`address article aside base basefont blockquote body caption center col colgroup dd
		details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head
		header hr html iframe legend li link main menu menuitem nav noframes ol optgroup option p param pre search
		section summary table tbody td tfoot th thead title tr track ul`)
	voidElements   = setOf("area base br col embed hr img input link meta param source track wbr")
	quotesAndCode  = setOf("blockquote code pre")
	unseenElements = setOf("script style template")

	concealingStyle = regexp.MustCompile(`(?i)(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)|` +
		`color\s*:\s*transparent|(?:font-size|opacity)\s*:\s*(?:0*\.?0+[a-z%]*|1px)\s*(?:$|[;!])|` +
		`(?:left|top|text-indent)\s*:\s*-\d{3})`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// elements are the HTML elements that are open.
type elements struct {
	stack    []element
	open     map[string]int
	omitting int // How many of them leave their text out.
}

type element struct {
	name string
	omit bool
}

func (e *elements) push(name string, omit bool) {
	if e.open == nil {
		e.open = map[string]int{}
	}
	e.stack = append(e.stack, element{name, omit})
	e.open[name]++
	if omit {
		e.omitting++
	}
}

func (e *elements) pop() string {
	top := e.stack[len(e.stack)-1]
	e.stack = e.stack[:len(e.stack)-1]
	e.open[top.name]--
	if top.omit {
		e.omitting--
	}
	return top.name
}

// close ends the innermost element of this name, and all that were left open inside it.
func (e *elements) close(name string) {
	for closed := e.open[name] == 0; !closed; {
		closed = e.pop() == name
	}
}

// tokenizer reads one piece of HTML after another. Markdown can hold a piece in every few bytes, and a
// new [html.Tokenizer] costs 4 KB. It has no Reset, but a copy of an unused one shares its buffer.
type tokenizer struct {
	source  strings.Reader
	unused  *html.Tokenizer
	current html.Tokenizer
}

func (t *tokenizer) over(piece string) *html.Tokenizer {
	if t.unused == nil {
		t.unused = html.NewTokenizer(&t.source)
	}
	t.source.Reset(piece)
	t.current = *t.unused
	return &t.current
}

// html reads src[start:end] as HTML. A tag or comment that never ends is text.
func (r *reader) html(start, end int) {
	tokens := r.tokenizer.over(r.src[start:end])
	for at := start; at < end; {
		kind := tokens.Next()
		next := at + len(tokens.Raw())
		switch {
		case kind == html.ErrorToken:
			r.showEntities(at, end)
			return
		case kind == html.TextToken || r.src[next-1] != '>':
			r.showEntities(at, next)
		case kind == html.CommentToken && strings.HasPrefix(r.src[at:], "<!--") && !strings.HasSuffix(r.src[at:next], "-->"):
			r.showEntities(at, next)
		case kind == html.StartTagToken || kind == html.EndTagToken || kind == html.SelfClosingTagToken:
			r.tag(tokens, kind)
		}
		at = next
	}
}

func (r *reader) tag(tokens *html.Tokenizer, kind html.TokenType) {
	nameBytes, hasAttribute := tokens.TagName()
	name := string(nameBytes)
	if !unseenElements[name] {
		tokens.NextIsNotRawText()
	}
	switch {
	case blockElements[name] || name == "br":
		r.newline()
	case name == "code":
		r.space()
	}
	if kind == html.EndTagToken {
		r.close(name)
		return
	}
	if blockElements[name] {
		r.close("p")
	}
	if top := len(r.stack) - 1; name == "li" && top >= 0 && r.stack[top].name == name {
		r.pop()
	}
	if kind == html.SelfClosingTagToken || voidElements[name] {
		return
	}
	unseen := unseenElements[name]
	for hasAttribute {
		var key, value []byte
		key, value, hasAttribute = tokens.TagAttr()
		unseen = unseen || string(key) == "hidden" || string(key) == "style" && concealingStyle.Match(value)
	}
	r.push(name, quotesAndCode[name] || unseen && r.conceals())
}

// showEntities is show for text with character references, such as "&amp;".
func (r *reader) showEntities(start, end int) {
	if r.omitting > 0 {
		return
	}
	for {
		i := strings.IndexByte(r.src[start:end], '&')
		if i < 0 {
			r.text(start, end)
			return
		}
		at := start + i
		r.text(start, at)
		start = at + 1
		for start < end && (isLetter(r.src[start]) || isDigit(r.src[start]) || r.src[start] == '#') {
			start++
		}
		if start < end && r.src[start] == ';' {
			start++
		}
		if decoded := html.UnescapeString(r.src[at:start]); decoded == r.src[at:start] {
			r.text(at, start)
		} else {
			for _, c := range decoded {
				r.add(c, at, start)
			}
		}
	}
}
