package train

import "regexp"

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

// dropCloseRewrites removes machine texts that keep much of a person's wording. They would teach the
// model to accuse people who only had their grammar fixed.
func dropCloseRewrites(texts []*text, rewrites []rewrite) []*text {
	tooClose := map[*text]bool{}
	for _, r := range rewrites {
		tooClose[r.text] = r.kept > closeRewrite
	}
	return filter(texts, func(t *text) bool { return !tooClose[t] })
}
