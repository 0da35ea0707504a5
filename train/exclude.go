package train

import (
	"regexp"
	"slices"
	"strings"
)

// baseModel matches the names of LLMs that only continue a text, or are too small to hold a chat.
var baseModel = regexp.MustCompile(`^(gpt2|gpt-?j|gpt-?neo|opt-|bloom|flan-|t0-|text-(babbage|curie))|` +
	`^(davinci|mpt|mistral|falcon-7b|gemma-7b|glm130b|phi2|llama3-8b|llama[12]?-(7|13|30|65)b)$`)

// dropBaseModels removes machine texts that nobody posts any more. They read as the news and
// encyclopedias that they imitate, and would teach the model to accuse people who write formally.
func dropBaseModels(texts []*text) []*text {
	base := map[string]bool{}
	return filter(texts, func(t *text) bool {
		if _, known := base[t.Model]; !known {
			base[t.Model] = baseModel.MatchString(t.Model)
		}
		return !t.machine() || !base[t.Model]
	})
}

func rewritesHuman(t *text) bool { return strings.Contains(t.Attack, "-of-human") }

// closeRewrite is the share of a machine text's word pairs that may come from a person's text.
const closeRewrite = 0.35

// dropCloseRewrites removes machine texts that keep much of the wording of a human text in their
// group. They would teach the model to accuse people who only had their grammar fixed.
func dropCloseRewrites(texts []*text) []*text {
	groups := byGroup(filter(texts, (*text).human))
	return filter(texts, func(t *text) bool {
		return !rewritesHuman(t) || !slices.ContainsFunc(groups[t.Group], func(original *text) bool {
			return sharedPairs(t, original) > closeRewrite
		})
	})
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
