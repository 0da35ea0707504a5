package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/prose"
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
func Cut(p prose.Prose) []Window {
	words := len(p.Words)
	count := max(1, (words+WindowWords/2)/WindowWords, (len(p.Text)+windowBytes-1)/windowBytes)
	windows, from := make([]Window, 0, count), 0
	for i := 1; i < count; i++ {
		even, _ := slices.BinarySearchFunc(p.Words, i*len(p.Text)/count, func(w prose.Word, at int) int {
			return cmp.Compare(int(w.At), at)
		})
		if to := SentenceStart(p, even); from < to && to < words {
			windows, from = append(windows, Window{From: from, To: to}), to
		}
	}
	return append(windows, Window{From: from, To: words})
}

// SentenceStart returns the nearest word that starts a sentence, or word itself if none is near.
func SentenceStart(p prose.Prose, word int) int {
	for reach := range sentenceReach + 1 {
		for _, i := range [...]int{word - reach, word + reach} {
			if i == 0 || (i > 0 && i < len(p.Words) && endsSentence(p.Slice(i-1, i))) {
				return i
			}
		}
	}
	return word
}

func endsSentence(word string) bool {
	word = strings.TrimRight(word, `"')]`)
	return word != "" && strings.IndexByte(".!?", word[len(word)-1]) >= 0
}
