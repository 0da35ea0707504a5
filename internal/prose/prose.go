// Package prose reduces a post to the words that a reader sees as the author's own, in one
// spelling. Training, calibration and serving all call [Extract], so a change to its output needs a
// new model.
package prose

import "github.com/byline-gateway/byline/verdict"

// MinWords is the length of the shortest prose that is judged.
const MinWords = 30

// Prose is the author's own words in a post.
type Prose struct {
	// Text is the folded, lower-case words, joined by single spaces.
	Text  string
	Words []Word
}

// Word holds a letter or a digit, and the punctuation next to it.
type Word struct {
	// At is the word's offset in [Prose.Text].
	At int32
	// Start and End are the word's bytes in the text as posted.
	Start, End int32
}

// Extract returns the prose of text: no quotes, code, links' targets or hidden text, and no trace
// of typography or layout. It takes time in proportion to the length of any text.
func Extract(text string, markup verdict.Markup) Prose { return Readings(text, markup)[0] }

// Readings returns each prose that a platform might show, with that of [Extract] first. There are
// two if a style conceals words: some platforms heed it, and most strip it and show them.
func Readings(text string, markup verdict.Markup) []Prose {
	r := read(text, markup, false)
	heeded := Prose{Text: string(r.out), Words: r.words}
	if !r.concealed {
		return []Prose{heeded}
	}
	r = read(text, markup, true)
	switch stripped := (Prose{Text: string(r.out), Words: r.words}); {
	case stripped.Text == heeded.Text || len(stripped.Words) < MinWords:
		return []Prose{heeded}
	case len(heeded.Words) < MinWords:
		return []Prose{stripped}
	default:
		return []Prose{heeded, stripped}
	}
}

// Slice returns the text of the words from index from up to, but without, index to.
func (p Prose) Slice(from, to int) string {
	switch {
	case from >= to:
		return ""
	case to == len(p.Words):
		return p.Text[p.Words[from].At:]
	default:
		return p.Text[p.Words[from].At : p.Words[to].At-1]
	}
}

// reader walks the markup of a post, and hands the text that it shows to the folder.
type reader struct {
	folder
	elements
	tokenizer tokenizer
	// reveal makes text count although a style conceals it; concealed says that there was some.
	reveal, concealed bool
	// fuel is how many more bytes may be searched in vain for the end of some markup. Once it is
	// spent, such markup is read as text, which keeps time linear and hides nothing.
	fuel int
	// tagEnds and equals find those marks for BBCode's tags.
	tagEnds, equals lookahead
}

func read(text string, markup verdict.Markup, reveal bool) *reader {
	r := &reader{folder: newFolder(text), reveal: reveal, fuel: 8*len(text) + 1024}
	switch markup {
	case verdict.Plain:
		r.text(0, len(text))
	case verdict.HTML:
		r.html(0, len(text))
	case verdict.BBCode:
		r.bbcode()
	default:
		r.markdown(markup == verdict.Discourse)
	}
	r.finish()
	return r
}

// show passes on src[start:end], unless an open element leaves it out.
func (r *reader) show(start, end int) {
	if r.omitting == 0 {
		r.text(start, end)
	}
}

// conceals notes markup that conceals text, and reports whether that text is left out.
func (r *reader) conceals() bool {
	r.concealed = true
	return !r.reveal
}
