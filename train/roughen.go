package train

import (
	"math/rand/v2"
	"strings"
)

// Shares of the crops that get each kind of change. Both labels get them alike, so that none of
// them is evidence either way.
const (
	typoShare        = 0.12
	dashShare        = 0.2
	punctuationShare = 0.1
)

// roughen changes a crop of prose as people, keyboards and evasion tools do.
func roughen(rng *rand.Rand, crop string) string {
	// rate is how often a kind of change hits a word: mostly never, else up to most.
	rate := func(share, most float64) float64 {
		if rng.Float64() >= share {
			return 0
		}
		return rng.Float64() * most
	}
	typos, dashes, marks := rate(typoShare, 0.2), rate(dashShare, 0.7), rate(punctuationShare, 0.6)
	if typos+dashes+marks == 0 {
		return crop
	}
	var words []string
	for word := range strings.SplitSeq(crop, " ") {
		stem, mark := cutMark(word)
		switch {
		case mark == "," && rng.Float64() < dashes, mark == "" && rng.Float64() < dashes/20:
			mark = "-"
		case mark == "-" && rng.Float64() < dashes:
			mark = ","
		case mark != "" && rng.Float64() < marks:
			mark = pick(rng, []string{"", "", "", ",", ".", ";", ":", "!"})
		}
		if rng.Float64() < typos {
			stem = mistype(rng, stem)
		}
		words = append(words, stem+mark)
	}
	return strings.Join(words, " ")
}

// cutMark splits a word from the punctuation that follows it.
func cutMark(word string) (stem, mark string) {
	stem = strings.TrimRight(word, ".,;:!?-")
	return stem, word[len(stem):]
}

// mistype swaps, drops, replaces or adds one letter.
func mistype(rng *rand.Rand, word string) string {
	letters := []rune(word)
	if len(letters) < 3 {
		return word
	}
	i := 1 + rng.IntN(len(letters)-2)
	before, other := string(letters[:i]), string(rune('a'+rng.IntN(26)))
	switch rng.IntN(4) {
	case 0:
		return before + string(letters[i+1]) + string(letters[i]) + string(letters[i+2:])
	case 1:
		return before + string(letters[i+1:])
	case 2:
		return before + other + string(letters[i+1:])
	default:
		return before + other + string(letters[i:])
	}
}
