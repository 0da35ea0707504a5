package prose

import (
	"strings"
	"unicode/utf8"

	"github.com/abadojack/whatlanggo"
)

// functionWords are common in English and rare in other languages of the Latin script, which is why
// "a", "in", "is", "was", "on" and their like are missing.
var functionWords = setOf(`the and of to that it for with you this are be have not but they from or at
	by can if your there what which would about their has had were been she his its it's i'm don't when more
	some than then them these those should could how who our out up just like into only other does any because
	very also get make use one know think there's that's i've can't doesn't didn't you're while where why after
	being each both such through between without many much him now here`)

const (
	// stretch is how many words in a row make a post English, whatever else it holds.
	stretch = 40
	// stretchHits of them must be function words, and stretchKinds must differ: "to" and "for" are
	// words in other languages too.
	stretchHits  = 9
	stretchKinds = 5
	// sampleBytes bounds the work of the language detector.
	sampleBytes = 1000
)

// English reports whether the prose is English, or holds a stretch of English that is worth judging.
func (p Prose) English() bool {
	var recent [stretch]string
	found := make([]string, 0, stretch)
	hits, otherScript := 0, 0
	for i := range p.Words {
		word := strings.TrimFunc(p.Slice(i, i+1), func(r rune) bool { return r < 'a' })
		if word != "" && word[0] >= utf8.RuneSelf {
			otherScript++
		}
		slot := &recent[i%stretch]
		if *slot != "" {
			hits--
		}
		if *slot = ""; functionWords[word] {
			*slot = word
			hits++
			found = append(found, word)
			if hits >= stretchHits && kinds(recent[:]) >= stretchKinds {
				return true
			}
		}
	}
	if 2*otherScript >= len(p.Words) {
		return false
	}
	// Lists, logs and terse notes have few function words. The detector is often unsure of them too.
	guess := whatlanggo.Detect(p.Text[:min(len(p.Text), sampleBytes)])
	return guess.Lang == whatlanggo.Eng ||
		!guess.IsReliable() && 12*len(found) >= len(p.Words) && kinds(found) >= stretchKinds-1
}

// kinds counts the different words, without the empty one, up to stretchKinds.
func kinds(words []string) int {
	seen := make(map[string]bool, 8)
	for _, word := range words {
		if word != "" {
			if seen[word] = true; len(seen) == stretchKinds {
				break
			}
		}
	}
	return len(seen)
}
