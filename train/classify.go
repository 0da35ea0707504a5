package train

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/graph"
)

// example is a row of tokens with its class.
type example struct {
	tokens []int32
	class  int
}

// classObjective deals examples with one-hot targets, and trains on them by any loss.
type classObjective struct {
	examples      deck[example]
	classes, rows int
	lossOf        func(n network, pooled, classes *graph.Node) *graph.Node
}

func (c *classObjective) draw(rng *rand.Rand) (b batch) {
	for range c.rows {
		e, target := c.examples.deal(rng), make([]float32, c.classes)
		target[e.class] = 1
		b.rows, b.targets = append(b.rows, e.tokens), append(b.targets, target)
	}
	return b
}

func (c *classObjective) loss(n network, pooled, classes *graph.Node) (loss, perRow *graph.Node) {
	return c.lossOf(n, pooled, classes), length(pooled)
}

func (s *study) embedExamples(ctx context.Context, examples []example, heads ...string) ([][]float32, error) {
	return embed(ctx, s.model, mapEach(examples, func(e example) []int32 { return e.tokens }), heads...)
}

// classify gives each example the class that the class head finds likeliest.
func (s *study) classify(ctx context.Context, examples []example) ([]int, error) {
	logits, err := s.embedExamples(ctx, examples, classHead)
	if err != nil {
		return nil, err
	}
	return mapEach(logits, argmax), nil
}

// accuracyOn turns a way of classifying into a validation score.
func accuracyOn(ctx context.Context, dev []example, classify func(context.Context, []example) ([]int, error)) func() (float64, error) {
	return func() (float64, error) {
		given, err := classify(ctx, dev)
		var right proportion
		for i, class := range given {
			right.add(class == dev[i].class)
		}
		return right.share(), err
	}
}

// fitClassifier fine-tunes the encoder and a linear head by cross-entropy.
func (s *study) fitClassifier(ctx context.Context, train, dev []example, classes, examplesPerStep int) error {
	hidden, rows := s.model.Config.Hidden, examplesPerStep/batchesPerStep
	addHead(seeded(s.Seed, -2), s.model, classHead, hidden, classes, 0.5/math.Sqrt(float64(hidden)))
	objective := &classObjective{deck[example]{all: train}, classes, rows, func(n network, pooled, classes *graph.Node) *graph.Node {
		return crossEntropy(n.linear(pooled, classHead), classes)
	}}
	return s.fit(ctx, "classifier", objective, len(train)/rows+1, accuracyOn(ctx, dev, s.classify))
}
