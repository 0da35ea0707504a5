package train

import (
	"math/rand/v2"
	"strings"
)

// Shares of the human crops that are a machine's text with slips. Almost all the school essays that
// there are to train on are a machine's, so without these a learner's essay would pass for one. The
// screen gets fewer, because it sees no grammar and learns the rest of their wording as human too.
const (
	encoderSlipShare = 0.05
	screenSlipShare  = 0.02
)

// confused lists words that learners of English use for one another. An empty entry leaves the word out.
var confused = [][]string{
	{"a", "an", "the", "", ""},
	{"in", "on", "at", "to", "for", "of", "with", ""},
	{"is", "are", "be", "was", "were", ""},
	{"has", "have", "had"}, {"do", "does", "did"}, {"don't", "doesn't", "dont", "not"},
	{"this", "these", "that", "those"}, {"their", "there", "they", "they're"}, {"it", "its", "it's", ""},
	{"your", "you", "you're"}, {"than", "then", "that"}, {"who", "which", "that", "what"},
	{"much", "many", "more"}, {"other", "others", "another"}, {"will", "would", "can", "could", ""},
}

var confusedWith = func() map[string][]string {
	sets := map[string][]string{}
	for _, set := range confused {
		for _, word := range set {
			if word != "" {
				sets[word] = set
			}
		}
	}
	return sets
}()

// slip puts the mistakes of a learner of English into prose: wrong or missing small words, wrong
// endings, and sentences that run on.
func slip(rng *rand.Rand, prose string) string {
	const fewest, most = 0.25, 0.7
	rate := fewest + (most-fewest)*rng.Float64()
	var words []string
	for word := range strings.SplitSeq(prose, " ") {
		stem, mark := cutMark(word)
		if mark != "" && rng.Float64() < rate {
			mark = pick(rng, []string{"", "", ","})
		}
		if set := confusedWith[stem]; set != nil && rng.Float64() < rate {
			stem = pick(rng, set)
		} else if set == nil && rng.Float64() < rate/2 {
			stem = wrongEnding(rng, stem)
		}
		if stem+mark != "" {
			words = append(words, stem+mark)
		}
	}
	return strings.Join(words, " ")
}

// wrongEnding takes a word's inflection away, or now and then gives it one.
func wrongEnding(rng *rand.Rand, word string) string {
	const shortestStem = 4
	for _, ending := range []string{"ing", "ed", "ly", "'s", "s"} {
		if stem, inflected := strings.CutSuffix(word, ending); inflected && len(stem) >= shortestStem {
			return stem
		}
	}
	if len(word) >= shortestStem && rng.IntN(5) == 0 {
		return word + "s"
	}
	return word
}
