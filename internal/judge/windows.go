package judge

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/screen"
)

// WindowWords is the usual length of a window: about a paragraph, so that a pasted one stands out.
const WindowWords = 50

const (
	// windowBytes bounds the usual size of a window, so that one of long words still fits the encoder.
	windowBytes = 480
	// sentenceReach is how many words a cut may move to fall between two sentences.
	sentenceReach = 10
)

// Cut divides prose into windows of about equal size that cover all of it. It goes by words and
// punctuation alone, so that changed spacing moves nothing.
func Cut(p prose.Prose) []Window { return cutEvenly(nil, p, 0, len(p.Words)) }

// cutEvenly appends the windows of the words [from, end).
func cutEvenly(windows []Window, p prose.Prose, from, end int) []Window {
	before, size := len(p.Text)-len(p.Slice(from, len(p.Words))), len(p.Slice(from, end))
	count := max(1, (end-from+WindowWords/2)/WindowWords, (size+windowBytes-1)/windowBytes)
	windows = slices.Grow(windows, count)
	for i := 1; i < count; i++ {
		even, _ := slices.BinarySearchFunc(p.Words, before+i*size/count, func(w prose.Word, at int) int {
			return cmp.Compare(int(w.At), at)
		})
		if to := SentenceStart(p, even); from < to && to < end {
			windows, from = append(windows, Window{From: from, To: to}), to
		}
	}
	return append(windows, Window{From: from, To: end})
}

// cutAtPassage is [Cut], but no window straddles an end of the run of sentences that the screen
// finds most like a machine's. A pasted passage is then read without the person's words around it.
func cutAtPassage(p prose.Prose, s screen.Model) []Window {
	from, to := likeliestPassage(p, s)
	var windows []Window
	edges := slices.Compact([]int{0, from, to, len(p.Words)})
	for i := range len(edges) - 1 {
		windows = cutEvenly(windows, p, edges[i], edges[i+1])
	}
	return windows
}

// likeliestPassage returns at least a window's words, and leaves half a window or nothing at each end.
func likeliestPassage(p prose.Prose, s screen.Model) (from, to int) {
	const shortestSentence = 6
	words := len(p.Words)
	// sum adds up the scores of the sentences before word.
	type edge struct {
		word int
		sum  float64
	}
	edges, last := []edge{{}}, edge{}
	for i := 1; i <= words; i++ {
		if i == words || i-last.word >= shortestSentence && EndsSentence(p.Slice(i-1, i)) {
			last = edge{i, last.sum + s.Score(p.Slice(last.word, i))*math.Sqrt(float64(i-last.word))}
			if i == words || min(i, words-i) >= WindowWords/2 {
				edges = append(edges, last)
			}
		}
	}
	best, lowest, next := 0.0, edges[0], 0
	to = words
	for _, end := range edges {
		for ; edges[next].word <= end.word-WindowWords; next++ {
			if edges[next].sum < lowest.sum {
				lowest = edges[next]
			}
		}
		if next > 0 && end.sum-lowest.sum > best {
			best, from, to = end.sum-lowest.sum, lowest.word, end.word
		}
	}
	return from, to
}

// SentenceStart returns the nearest word that starts a sentence, or word itself if none is near.
func SentenceStart(p prose.Prose, word int) int {
	for reach := range sentenceReach + 1 {
		for _, i := range [...]int{word - reach, word + reach} {
			if i == 0 || (i > 0 && i < len(p.Words) && EndsSentence(p.Slice(i-1, i))) {
				return i
			}
		}
	}
	return word
}

// EndsSentence reports whether a word of prose is the last of its sentence.
func EndsSentence(word string) bool {
	word = strings.TrimRight(word, `"')]`)
	return word != "" && strings.IndexByte(".!?", word[len(word)-1]) >= 0
}
