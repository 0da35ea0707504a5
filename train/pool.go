package train

import (
	"math"
	"math/rand/v2"
	"sort"
	"strings"

	"github.com/byline-gateway/byline/internal/judge"
)

// pool draws training texts, so that who wrote a text is all that tells its label.
type pool struct {
	texts []*text
	// hard is set in the second stage of training.
	hard bool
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

// The second stage's weights.
const (
	// correctedShare of the human texts that are drawn have been corrected by an LLM.
	correctedShare = 0.18
	// rewriteWeight is for an LLM's rewrite of a person's text, and paraphraseWeight for a machine text
	// that another model has disguised.
	rewriteWeight    = 0.5
	paraphraseWeight = 2.5
	// voiceBalance and voiceSmoothing are as for topics.
	voiceBalance   = 0.8
	voiceSmoothing = 5e-3
)

func newPool(texts []*text, hard bool) *pool {
	weights := sourceWeights(texts)
	even(texts, weights, mapEach(texts, func(t *text) int { return t.topic }), topicBalance, topicSmoothing)
	if hard {
		favourHardTexts(texts, weights)
	}
	p := &pool{texts: texts, hard: hard}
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

// even changes the weights so that a text's class tells less about its label.
func even(texts []*text, weights []float64, classes []int, balance, smoothing float64) {
	var totals [2]float64
	byClass := [2]map[int]float64{{}, {}}
	for i, t := range texts {
		totals[binary(t.machine())] += weights[i]
		byClass[binary(t.machine())][classes[i]] += weights[i]
	}
	share := func(label, class int) float64 { return byClass[label][class]/(totals[label]+tiny) + smoothing }
	for i, t := range texts {
		weights[i] *= math.Pow(share(binary(t.human()), classes[i])/share(binary(t.machine()), classes[i]), balance/2)
	}
}

// favourHardTexts turns the weights towards what the first stage gets wrong: corrected, paraphrased
// and chatty texts.
func favourHardTexts(texts []*text, weights []float64) {
	for i, t := range texts {
		if rewritesHuman(t) {
			weights[i] *= rewriteWeight
		} else if t.machine() && t.Attack != "" {
			weights[i] *= paraphraseWeight
		}
	}
	even(texts, weights, mapEach(texts, voice), voiceBalance, voiceSmoothing)
	var humans [2]float64
	for i, t := range texts {
		if t.human() {
			humans[binary(t.corrected)] += weights[i]
		}
	}
	for i, t := range texts {
		if t.corrected {
			weights[i] *= correctedShare / (1 - correctedShare) * humans[0] / humans[1]
		}
	}
}

// voice sorts texts by how much their author says "I", and by whether they ask anything.
func voice(t *text) int {
	firstPerson := 0
	for word := range strings.SplitSeq(t.prose.Text, " ") {
		switch stem, _ := cutMark(word); stem {
		case "i", "i'm", "i've", "i'd", "i'll", "me", "my":
			firstPerson++
		}
	}
	level := sort.SearchFloat64s([]float64{0.003, 0.025, 0.055}, float64(firstPerson)/float64(t.words()))
	return 2*level + binary(strings.Contains(t.prose.Text, "?"))
}

func (p *pool) draw(rng *rand.Rand, machine bool) *text {
	weights := p.cumulative[binary(machine)]
	return p.byLabel[binary(machine)][sort.SearchFloat64s(weights, rng.Float64()*weights[len(weights)-1])]
}
