package train

import (
	"math"
	"math/rand/v2"
	"sort"

	"github.com/byline-gateway/byline/internal/judge"
)

// pool draws training texts, so that who wrote a text is all that tells its label.
type pool struct {
	texts []*text
	// byLabel and cumulative hold the human texts and the machine texts, with their running weights.
	byLabel    [2][]*text
	cumulative [2][]float64
}

const (
	// sourceBalance is 0 for sources in proportion to their size, and 1 for all alike.
	sourceBalance = 0.35
	// matchedWeight is the weight of human text whose source has machine text too, and so shares its register.
	matchedWeight = 2
	// topicBalance is 0 for topics as they come, and 1 for each topic as often with one label as with the other.
	topicBalance = 0.6
	// topicSmoothing is added to each label's share of a topic, so that a handful of texts cannot stand
	// for a whole topic.
	topicSmoothing = 4e-4
)

func newPool(texts []*text) *pool {
	weights := sourceWeights(texts)
	evenTopics(texts, weights)
	p := &pool{texts: texts}
	var totals [2]float64
	for i, t := range texts {
		label := binary(t.machine())
		totals[label] += weights[i]
		p.byLabel[label], p.cumulative[label] = append(p.byLabel[label], t), append(p.cumulative[label], totals[label])
	}
	return p
}

// sourceWeights favours long texts, since they hold more crops. Large sources count for less than
// their size, so that none sets the model's idea of a label.
func sourceWeights(texts []*text) []float64 {
	type part struct {
		source  string
		machine bool
	}
	crops := func(t *text) float64 { return math.Pow(float64(t.words())/judge.WindowWords, 0.7) }
	sizes := map[part]float64{}
	for _, t := range texts {
		sizes[part{t.Source, t.machine()}] += crops(t)
	}
	return mapEach(texts, func(t *text) float64 {
		weight := crops(t) / math.Pow(sizes[part{t.Source, t.machine()}], sourceBalance)
		if t.human() && sizes[part{t.Source, true}] > 0 {
			weight *= matchedWeight
		}
		return weight
	})
}

// evenTopics changes the weights so that a topic tells less about the label.
func evenTopics(texts []*text, weights []float64) {
	var totals [2]float64
	byTopic := [2]map[int]float64{{}, {}}
	for i, t := range texts {
		totals[binary(t.machine())] += weights[i]
		byTopic[binary(t.machine())][t.topic] += weights[i]
	}
	share := func(label, topic int) float64 { return byTopic[label][topic]/(totals[label]+tiny) + topicSmoothing }
	for i, t := range texts {
		weights[i] *= math.Pow(share(binary(t.human()), t.topic)/share(binary(t.machine()), t.topic), topicBalance/2)
	}
}

func (p *pool) draw(rng *rand.Rand, machine bool) *text {
	weights := p.cumulative[binary(machine)]
	return p.byLabel[binary(machine)][sort.SearchFloat64s(weights, rng.Float64()*weights[len(weights)-1])]
}
