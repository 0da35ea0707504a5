package train

import (
	"cmp"
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/judge"
)

const (
	// textsPerFamily is the most texts of one family that its classifier learns from.
	textsPerFamily = 700
	// familyPrecision is the share of named families that must be right on dev. It is well above the
	// 90% that is promised, because in dev a text's source helps to give its family away.
	familyPrecision = 0.98
	// wordingBuckets is how many weights each family has for n-grams.
	wordingBuckets = 1 << 19
	// headWeight weighs the family head's odds against the wording's. It was chosen on dev.
	headWeight = 0.35
)

// fitFamilies learns to tell the families apart in two ways, whose odds are added: from the family
// head's embeddings, averaged over a text, and from the text's wording.
func fitFamilies(ctx context.Context, log io.Writer, seed uint64, j *judge.Judge, texts []*text) error {
	rng := seeded(seed, -6)
	byFamily := make([][]*text, len(families))
	var chosen []*text
	for class := range families {
		byFamily[class] = filter(texts, func(t *text) bool { return familyOf(t) == class })
		chosen = append(chosen, sample(rng, byFamily[class], textsPerFamily)...)
	}
	readings, err := readAll(ctx, newProgress(log, "fitting the family classifier", 0, len(chosen)), j, chosen, judge.EveryWindow)
	if err != nil {
		return err
	}
	vectors := mapEach(readings, func(r *judge.Reading) []feature { return denseFeatures(judge.FamilyVector(r.Windows)) })
	head := fitRegression(rng, vectors, mapEach(chosen, familyOf), familyWidth, len(families))
	wording, err := fitWording(ctx, rng, byFamily)
	if err != nil {
		return err
	}
	classifier := make([]float32, len(head.weights))
	addScaled(classifier, head.weights, headWeight)
	addScaled(classifier[familyWidth*len(families):], wording.bias(), 1)
	ngrams := bert.Tensor{Shape: []int{wordingBuckets, len(families)}, Float: wording.weights[:wordingBuckets*len(families)]}
	j.Bundle.Families, j.Bundle.FamilyWording = families, ngrams.Quantised(1)
	j.Bundle.FamilyClassifier = &bert.Tensor{Shape: []int{familyWidth + 1, len(families)}, Float: classifier}
	return nil
}

// fitWording learns the families' n-grams from crops. A family is drawn by the square root of its
// size, so that a small one is not learned by heart, and the bias then makes all equally likely.
func fitWording(ctx context.Context, rng *rand.Rand, byFamily [][]*text) (*regression, error) {
	const rate, damping, cropsPerText, shortest = 1, 0.03, 3, 80
	largest := slices.Max(mapEach(byFamily[1:], func(texts []*text) int { return len(texts) }))
	model, prior := newRegression(wordingBuckets, len(families), rate, damping), make([]float32, len(families))
	var classes []int
	for class, texts := range byFamily {
		crops := cropsPerText * math.Sqrt(float64(min(len(texts), largest)*largest))
		classes, prior[class] = append(classes, slices.Repeat([]int{class}, int(crops))...), float32(math.Log1p(crops))
	}
	var features []feature
	for _, class := range sample(rng, classes, len(classes)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		t := pick(rng, byFamily[class])
		words := min(t.words(), shortest+rng.IntN(judge.FamilyWords-shortest))
		start := rng.IntN(t.words() - words + 1)
		features = screenFeatures(features[:0], t.prose.Slice(start, start+words))
		for i := range features {
			features[i].index %= wordingBuckets
		}
		model.learn(features, class)
	}
	addScaled(model.bias(), prior, -1)
	return model, nil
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
