package train

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/judge"
)

// Shares of the second stage's crops, of both labels, that get each disguise.
const (
	misspeltShare = 0.15
	splicedShare  = 0.2
)

// misspell mistypes or splits many words, as evasion tools do.
func misspell(rng *rand.Rand, crop string) string {
	const fewest, most, splitShare = 0.05, 0.3, 0.2
	rate, words := fewest+(most-fewest)*rng.Float64(), strings.Fields(crop)
	for i, word := range words {
		if rng.Float64() >= rate {
			continue
		}
		stem, mark := cutMark(word)
		if letters := []rune(stem); len(letters) > 3 && rng.Float64() < splitShare {
			words[i] = string(slices.Insert(letters, 1+rng.IntN(len(letters)-2), ' ')) + mark
		} else {
			words[i] = mistype(rng, stem) + mark
		}
	}
	return strings.Join(words, " ")
}

// splice puts a clause of another text between two of the crop's sentences. With a text of the other
// label, it teaches that one clause neither clears a machine nor accuses a person.
func splice(rng *rand.Rand, crop string, other *text) string {
	const shortest, longest = 5, 16
	words := strings.Fields(crop)
	length := shortest + rng.IntN(max(1, min(longest, len(words)/4)-shortest+1))
	from := min(other.words()-length, judge.SentenceStart(other.prose, rng.IntN(other.words()-length)))
	to := from + length
	for end := from + shortest; end <= from+length; end++ {
		if _, mark := cutMark(other.prose.Slice(end-1, end)); mark != "" {
			to = end
		}
	}
	starts := []int{0}
	for i, word := range words[:min(len(words), judge.WindowWords-longest)] {
		if judge.EndsSentence(word) {
			starts = append(starts, i+1)
		}
	}
	return strings.Join(slices.Insert(words, pick(rng, starts), other.prose.Slice(from, to)), " ")
}
