package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxWordBytes is where an endless word is cut, not counting its last punctuation.
	maxWordBytes = 36
	// maxMarks is the longest run of punctuation that is kept.
	maxMarks = 3
	// keptMarks is the punctuation of prose. The rest is layout, and only parts words.
	keptMarks = `.,;:!?'"()-/&%$@+=`
)

// folder builds [Prose] from the text that a reader is shown.
type folder struct {
	src   string
	out   []byte
	words []Word

	chunk       chunk // The characters since the last space.
	opening     chunk // Quote marks and brackets that wait for their word.
	overridden  chunk // Not nil within a right-to-left override.
	marks       int   // How much punctuation ends the last word.
	gap         bool  // Something has parted the last word from what comes next.
	lineStart   bool  // This line has no word yet.
	otherScript bool  // The last word that showed its script was not Latin.
	shortcodes  int
}

func newFolder(src string) folder {
	return folder{
		src:       src,
		out:       make([]byte, 0, len(src)+len(src)/16),
		words:     make([]Word, 0, len(src)/5+1),
		chunk:     make(chunk, 0, 24),
		gap:       true,
		lineStart: true,
	}
}

// text folds src[start:end]. A word may go on in the next call.
func (f *folder) text(start, end int) {
	src := f.src[:end]
	for i := start; i < end; {
		// Most words are ASCII letters between two spaces, and need none of the rules.
		if len(f.chunk) == 0 && len(f.opening) == 0 && f.overridden == nil && f.last() != '\'' {
			j := i
			for j < end && isLetter(src[j]) {
				j++
			}
			if j > i && j < end && src[j] == ' ' && j-i <= maxWordBytes {
				f.startWord(int32(i))
				for ; i < j; i++ {
					f.out = append(f.out, src[i]|0x20)
				}
				f.words[len(f.words)-1].End = int32(j)
				f.marks, f.otherScript = 0, false
				i++
				continue
			}
		}
		for stop := false; !stop && i < end; {
			r, size := utf8.DecodeRuneInString(src[i:])
			f.add(r, i, i+size)
			i += size
			stop = r <= ' '
		}
	}
}

func (f *folder) newline() {
	f.endOverride()
	f.space()
	f.lineStart = true
}

func (f *folder) finish() {
	f.newline()
	f.closeOpening()
}

// space ends a chunk, and turns it into words.
func (f *folder) space() {
	c := f.chunk
	f.chunk = c[:0]
	if len(c) == 0 || f.layout(c) {
		return
	}
	c = c.withoutAddress()
	for len(c) > 0 {
		n := 1
		switch {
		case ideograph(c[0].r):
			f.gap = true
			f.letters(c[:1], nil)
		case c[0].alphanumeric():
			n = c.span(func(ch char) bool { return ch.alphanumeric() && !ideograph(ch.r) })
			f.letters(c[:n], c[n:])
		default:
			f.mark(c[0], len(c) > 1 && c[1].letter())
		}
		c = c[n:]
	}
	if n := len(f.opening); n > 0 && !f.opening[n-1].in("($") {
		f.closeOpening()
	}
	f.gap = true
}

// layout reports a chunk that is a list's marker, a rule or an emoji's name. Markers count after
// the end of a sentence too, so that a list reads the same with and without its line breaks.
func (f *folder) layout(c chunk) bool {
	if c.shortcode() && f.shortcodes <= 2+len(f.words)/8 { // Capped: colons round each word hide nothing.
		f.shortcodes++
		return true
	}
	return (f.lineStart || strings.IndexByte(".:!?", f.last()) >= 0) && (c.listNumber() || c.rule())
}

// letters adds a run of letters and digits, which rest follows.
func (f *folder) letters(run, rest chunk) {
	f.unmask(run)
	switch {
	case f.continues(run, rest):
		f.closeOpening()
	case len(f.opening) > 0:
		f.startWord(f.opening[0].start)
		for _, c := range f.opening {
			f.out = append(f.out, byte(c.r))
		}
		f.opening = f.opening[:0]
	default:
		f.startWord(run[0].start)
	}
	word := &f.words[len(f.words)-1]
	for _, c := range run {
		if len(f.out)-int(word.At) >= maxWordBytes {
			break
		}
		f.out = utf8.AppendRune(f.out, unicode.ToLower(c.r))
	}
	word.End = run[len(run)-1].end
	f.marks, f.gap, f.lineStart = 0, ideograph(run[0].r), false
}

// continues reports whether run belongs to the last word, as in "it's", "e.g." and "3.5", and in
// contractions that a tokenizer has pulled apart: "do n't", "it 's".
func (f *folder) continues(run, rest chunk) bool {
	if len(f.words) == 0 {
		return false
	}
	word := f.out[f.words[len(f.words)-1].At:]
	switch {
	case len(word) >= maxWordBytes-1 || f.marks > 1:
		return false
	case len(f.opening) > 0:
		return f.marks == 0 && f.opening.is("'") && run.clitic() && !rest.hasPrefix("'")
	case f.marks == 0:
		return run.is("n") && rest.hasPrefix("'t")
	case f.last() == '\'':
		return !f.gap || run.clitic()
	case f.gap:
		return false
	case isDigit(word[len(word)-2]):
		return run[0].digit() && strings.IndexByte(".,:", f.last()) >= 0
	default:
		return f.last() == '.' && len(run) == 1 && (len(word) == 2 || !isLetter(word[len(word)-3]))
	}
}

// mark adds punctuation to the word that it opens or closes.
func (f *folder) mark(c char, beforeLetter bool) {
	if c.r == '`' && beforeLetter && !f.gap {
		c.r = '\''
	}
	switch {
	case !c.in(keptMarks):
		f.gap = true
	case c.in("($") || c.in(`"'@`) && (f.gap || len(f.opening) > 0):
		if len(f.opening) < maxMarks {
			f.opening = append(f.opening, c)
		}
	default:
		f.closeOpening()
		f.attach(c)
		f.gap = f.gap || c.r == '-'
	}
}

// closeOpening gives the marks that found no word after them to the word before.
func (f *folder) closeOpening() {
	for _, c := range f.opening {
		f.attach(c)
	}
	f.opening = f.opening[:0]
}

func (f *folder) attach(c char) {
	if len(f.words) == 0 {
		return
	}
	// The word's bytes take in a mark that is near, but not one beyond a quote or a block of code.
	const near = 4
	if word := &f.words[len(f.words)-1]; c.start-word.End <= near {
		word.End = c.end
	}
	if f.marks < maxMarks && (c.r != '-' || f.last() != '-') {
		f.out = append(f.out, byte(c.r))
		f.marks++
	}
}

func (f *folder) startWord(start int32) {
	if len(f.words) > 0 {
		f.out = append(f.out, ' ')
	}
	f.words = append(f.words, Word{At: int32(len(f.out)), Start: start})
	f.lineStart = false
}

func (f *folder) last() byte {
	if len(f.out) == 0 {
		return 0
	}
	return f.out[len(f.out)-1]
}
