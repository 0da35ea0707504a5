package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"github.com/byline-gateway/byline/internal/judge"
)

// pool draws training texts. Long texts come up more often, since they hold more crops, and
// large sources count for less than their size, so that none sets the model's idea of a label.
type pool struct {
	texts []*text
	// byLabel and cumulative hold the human texts and the machine texts, with their running weights.
	byLabel    [2][]*text
	cumulative [2][]float64
}

// sourceBalance is 0 for sources in proportion to their size, and 1 for all alike.
const sourceBalance = 0.35

// secondHandWeight is the weight of machine text that restates other text. It matches human
// register well, but much of its wording is not the model's own.
const secondHandWeight = 0.5

func newPool(texts []*text) *pool {
	type part struct{ source, label string }
	crops := func(t *text) float64 { return math.Pow(float64(t.words())/judge.WindowWords, 0.7) }
	sizes := map[part]float64{}
	for _, t := range texts {
		sizes[part{t.Source, t.Label}] += crops(t)
	}
	p := &pool{texts: texts}
	var totals [2]float64
	for _, t := range texts {
		label, weight := binary(t.machine()), crops(t)/math.Pow(sizes[part{t.Source, t.Label}], sourceBalance)
		if t.machine() && rewritesHuman(t) {
			weight *= secondHandWeight
		}
		totals[label] += weight
		p.byLabel[label], p.cumulative[label] = append(p.byLabel[label], t), append(p.cumulative[label], totals[label])
	}
	return p
}

func (p *pool) draw(rng *rand.Rand, machine bool) *text {
	weights := p.cumulative[binary(machine)]
	return p.byLabel[binary(machine)][sort.SearchFloat64s(weights, rng.Float64()*weights[len(weights)-1])]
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
