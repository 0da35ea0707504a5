package train

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/judge"
)

const (
	// textsPerFamily is the most texts of one family that its classifier learns from.
	textsPerFamily = 700
	// familyPrecision is the share of named families that must be right on dev. It is above the 90%
	// that is promised, because the threshold is chosen on those same texts.
	familyPrecision = 0.92
)

// fitFamilies learns to tell the families apart from the family head's embeddings, averaged over a text.
func fitFamilies(ctx context.Context, log io.Writer, seed uint64, j *judge.Judge, texts []*text) error {
	rng := seeded(seed, -6)
	var chosen []*text
	for class := range families {
		chosen = append(chosen, sample(rng, filter(texts, func(t *text) bool { return familyOf(t) == class }), textsPerFamily)...)
	}
	readings, err := readAll(ctx, newProgress(log, "fitting the family classifier", 0, len(chosen)), j, chosen, judge.EveryWindow)
	if err != nil {
		return err
	}
	vectors := mapEach(readings, func(r *judge.Reading) []feature { return denseFeatures(judge.FamilyVector(r.Windows)) })
	model := fitRegression(rng, vectors, mapEach(chosen, familyOf), familyWidth, len(families))
	j.Bundle.Families = families
	j.Bundle.FamilyClassifier = &bert.Tensor{Shape: []int{familyWidth + 1, len(families)}, Float: model.weights}
	return nil
}

// familyConfidence is the lowest probability from which named families reach familyPrecision.
func familyConfidence(j *judge.Judge, texts []*text, readings []*judge.Reading) float64 {
	type guess struct {
		confidence float64
		right      bool
	}
	var guesses []guess
	for i, t := range texts {
		if t.machine() && familyOf(t) > 0 {
			if family, confidence := j.GuessFamily(readings[i]); family != judge.UnknownFamily {
				guesses = append(guesses, guess{confidence, family == t.Family})
			}
		}
	}
	slices.SortFunc(guesses, func(a, b guess) int { return cmp.Compare(b.confidence, a.confidence) })
	const fewest, never = 30, 2.0
	threshold, right := never, 0
	for i, g := range guesses {
		if right += binary(g.right); i >= fewest && float64(right) >= familyPrecision*float64(i+1) {
			threshold = g.confidence
		}
	}
	return threshold
}
