package train

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/prose"
)

// The CLAID paper's settings.
const (
	pairsPerStep = 16
	dropout      = 0.1
	cosineMargin = 0.5
)

// claidObjective is the contrastive loss on same-prompt pairs. A batch holds each Text A, then each
// Text B. A row's targets are its pair's y, then its dropout mask.
type claidObjective struct {
	*study
	pairs deck[pair]
}

func (c *claidObjective) draw(rng *rand.Rand) batch {
	const size = pairsPerStep / batchesPerStep
	b := batch{rows: make([][]int32, 2*size), targets: make([][]float32, 2*size)}
	for i := range size {
		p := c.pairs.deal(rng)
		for side, t := range []*text{p.a, p.b} {
			target := []float32{float32(binary(p.a.machine()))}
			for range c.model.Config.Hidden {
				target = append(target, float32(binary(rng.Float64() >= dropout))/(1-dropout))
			}
			b.rows[side*size+i], b.targets[side*size+i] = c.trainingRow(rng, t), target
		}
	}
	return b
}

func (c *claidObjective) trainingRow(rng *rand.Rand, t *text) []int32 {
	if !c.Crops {
		return c.tokens(t)
	}
	return c.cropAt(t, judge.SentenceStart(t.prose, rng.IntN(max(1, t.words()-c.cropWords()))))
}

func (s *study) cropWords() int { return max(1, s.Tokens*4/5) }

func (s *study) cropAt(t *text, word int) []int32 {
	return s.tokenizer.Encode(t.prose.Slice(word, min(t.words(), word+s.Tokens)), s.Tokens)
}

// testRows are the rows whose mean embedding is the text's.
func (s *study) testRows(t *text) [][]int32 {
	const mostCrops = 5
	rows := [][]int32{s.tokens(t)}
	for word := s.cropWords(); s.Crops && len(rows) < mostCrops && word+s.cropWords()/2 < t.words(); word += s.cropWords() {
		rows = append(rows, s.cropAt(t, word))
	}
	return rows
}

func (c *claidObjective) loss(n network, pooled, targets *graph.Node) (loss, distances *graph.Node) {
	size := targets.Shape().Dim(0) / 2
	embeddings := n.linear(graph.Mul(pooled, graph.Slice(targets, graph.AxisRange(), graph.AxisRange(1))), bert.DistanceHead)
	a, b := graph.Slice(embeddings, graph.AxisRange(0, size)), graph.Slice(embeddings, graph.AxisRange(size))
	y := graph.Reshape(graph.Slice(targets, graph.AxisRange(0, size), graph.AxisElem(0)), size)
	distances, m := length(graph.Sub(a, b)), margin
	if c.Cosine {
		distances, m = graph.OneMinus(graph.ReduceSum(graph.Mul(unit(a), unit(b)), 1)), cosineMargin
	}
	return graph.ReduceAllMean(contrastive(distances, y, m)), distances
}

func cosine(a, b []float32) float64 { return dot(a, b) / math.Sqrt(dot(a, a)*dot(b, b)+tiny) }

func (s *study) distances(ctx context.Context, pairs []pair) ([]float64, error) {
	var rows [][]int32
	rowsOf := map[*text][2]int{}
	for _, p := range pairs {
		for _, t := range []*text{p.a, p.b} {
			if _, seen := rowsOf[t]; !seen {
				first := len(rows)
				rows = append(rows, s.testRows(t)...)
				rowsOf[t] = [2]int{first, len(rows)}
			}
		}
	}
	embeddings, err := embed(ctx, s.model, rows, bert.DistanceHead)
	if err != nil {
		return nil, err
	}
	embedding := func(t *text) []float32 {
		own, mean := embeddings[rowsOf[t][0]:rowsOf[t][1]], make([]float32, s.model.Config.Hidden)
		for _, e := range own {
			addScaled(mean, e, 1/float64(len(own)))
		}
		return mean
	}
	return mapEach(pairs, func(p pair) float64 {
		a, b := embedding(p.a), embedding(p.b)
		if s.Cosine {
			return 1 - cosine(a, b)
		}
		return float64(judge.L2(a, b))
	}), nil
}

// bestThreshold is the τ that gives these pairs the highest macro F1.
func bestThreshold(pairs []pair, distances []float64) (tau, f1 float64) {
	sorted := slices.Sorted(slices.Values(distances))
	for k := 1; k < len(sorted); k++ {
		candidate := (sorted[k-1] + sorted[k]) / 2
		if c := detection(pairs, func(i int) bool { return distances[i] < candidate }); c.macro(c.F1) > f1 {
			tau, f1 = candidate, c.macro(c.F1)
		}
	}
	return tau, f1
}

// claid is the contrastive Siamese network of Di Gisi, Fenza, Gallo and Loia.
func claid(ctx context.Context, s *study) error {
	train, dev, test, err := s.pairs()
	if err != nil {
		return err
	}
	if s.Crops {
		s.model.Config.Pooling = bert.Mean
	}
	// The head starts small, so that distances start near the margin.
	hidden := s.model.Config.Hidden
	addHead(seeded(s.Seed, -2), s.model, bert.DistanceHead, hidden, hidden, 2/float64(hidden))
	var tau float64
	validate := func() (f1 float64, err error) {
		distances, err := s.distances(ctx, dev)
		tau, f1 = bestThreshold(dev, distances)
		return f1, err
	}
	if err := s.fit(ctx, "claid", &claidObjective{s, deck[pair]{all: train}}, len(train)*batchesPerStep/pairsPerStep+1, validate); err != nil {
		return err
	}
	if _, err := validate(); err != nil {
		return err
	}
	fmt.Fprintf(s.Output, "trained on %d pairs; τ = %.3f\n", len(train), tau)
	machine := func(pairs []pair) ([]bool, error) {
		distances, err := s.distances(ctx, pairs)
		return mapEach(distances, func(d float64) bool { return d < tau }), err
	}
	if err := s.reportDetection(test, machine); err != nil || s.Inverted == 0 {
		return err
	}
	inverted, err := s.invert(ctx, test)
	if err != nil {
		return err
	}
	return s.reportDetection(inverted, machine)
}

// invert replaces Text B in the first pairs of each set with the LLM's answer to Text A's inverted
// prompt. Pairs for which the LLM gives no usable answer are left out, and counted.
func (s *study) invert(ctx context.Context, sets []pairSet) ([]pairSet, error) {
	llm, err := s.openLLM(s.LLM.Model)
	if err != nil {
		return nil, err
	}
	defer llm.Close()
	var inverted []pairSet
	for _, set := range sets {
		pairs := slices.Clone(set.pairs[:min(s.Inverted, len(set.pairs))])
		answers, err := llm.ask(ctx, "inverting", mapEach(pairs, func(p pair) string { return p.a.prose.Text }),
			func(post string) (string, error) {
				result, err := llm.Invert(ctx, post)
				return result.Text, err
			})
		if err != nil {
			return nil, err
		}
		for i, answer := range answers {
			pairs[i].b = &text{prose: prose.Extract(answer, "")}
		}
		usable := filter(pairs, func(p pair) bool { return p.b.words() > 0 })
		inverted = append(inverted, pairSet{fmt.Sprintf("%s, inverted prompts (%d unusable)", set.name, len(pairs)-len(usable)), usable})
	}
	return inverted, nil
}
