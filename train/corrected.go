package train

import (
	"math/rand/v2"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// Shares of a rewrite's word pairs that come from the person's text.
const (
	// Above onlyCorrected the text is still the person's own.
	onlyCorrected = 0.45
	// Above closeRewrite it is not clearly the machine's.
	closeRewrite = 0.35
	// Below looseRewrite the two cannot be lined up word by word.
	looseRewrite = 0.12
)

// rewrite is an LLM's version of a person's text.
type rewrite struct {
	*text
	original *text
	// kept is the share of its word pairs that the original has too.
	kept float64
}

func rewritesHuman(t *text) bool { return strings.Contains(t.Attack, "-of-human") }

// findRewrites matches each rewrite with the closest human text of its group, if there is one.
func findRewrites(texts []*text) []rewrite {
	groups := byGroup(filter(texts, (*text).human))
	var rewrites []rewrite
	for _, t := range filter(texts, rewritesHuman) {
		r := rewrite{text: t}
		for _, original := range groups[t.Group] {
			if kept := sharedPairs(t, original); kept >= r.kept {
				r.original, r.kept = original, kept
			}
		}
		if r.original != nil {
			rewrites = append(rewrites, r)
		}
	}
	return rewrites
}

// sharedPairs is the share of t's pairs of neighbouring words that the original has too.
func sharedPairs(t, original *text) float64 {
	pairs, shared := map[string]bool{}, 0
	for i := range original.words() - 1 {
		pairs[original.prose.Slice(i, i+2)] = true
	}
	for i := range t.words() - 1 {
		shared += binary(pairs[t.prose.Slice(i, i+2)])
	}
	return float64(shared) / float64(t.words()-1)
}

// correctedTexts returns people's texts as an LLM corrected them, labelled human. Few rewrites are
// that close, so more are made from the looser ones.
func correctedTexts(rng *rand.Rand, rewrites []rewrite) []*text {
	const versions, hardlyChanged = 2, 0.92
	var texts []*text
	add := func(r rewrite, p prose.Prose) {
		t := &text{Record: dataset.Record{Label: dataset.Human, Group: r.Group}, prose: p, topic: r.original.topic, corrected: true}
		if t.words() >= prose.MinWords && (r.kept > onlyCorrected || sharedPairs(t, r.original) < hardlyChanged) {
			texts = append(texts, t)
		}
	}
	for _, r := range rewrites {
		if r.kept > onlyCorrected {
			add(r, r.prose)
		} else if r.kept > looseRewrite {
			for range versions {
				add(r, r.acceptSomeEdits(rng))
			}
		}
	}
	return texts
}

// acceptSomeEdits returns the original with a random share of the rewrite's small edits.
func (r rewrite) acceptSomeEdits(rng *rand.Rand) prose.Prose {
	const longestEdit, fewest = 6, 0.3
	before, after := strings.Fields(r.original.prose.Text), strings.Fields(r.prose.Text)
	share, done := fewest+(1-fewest)*rng.Float64(), 0
	var words []string
	for _, edit := range lcs.DiffLines(before, after) {
		if max(edit.End-edit.Start, edit.ReplEnd-edit.ReplStart) <= longestEdit && rng.Float64() < share {
			words = append(append(words, before[done:edit.Start]...), after[edit.ReplStart:edit.ReplEnd]...)
			done = edit.End
		}
	}
	return prose.Extract(strings.Join(append(words, before[done:]...), " "), verdict.Plain)
}
