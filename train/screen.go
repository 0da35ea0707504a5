package train

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/screen"
)

// Settings of the screen's regression.
const (
	screenRate    = 0.25
	screenDamping = 0.003
	// screenCropsPerText is how many crops the screen learns from, for each text.
	screenCropsPerText = 12
)

// screenFeatures appends the screen's features of a crop.
func screenFeatures(features []feature, crop string) []feature {
	var buffer [512]uint32
	buckets := screen.Features(buffer[:0], crop)
	value := float32(screen.Norm(buckets))
	for _, bucket := range buckets {
		features = append(features, feature{bucket, value})
	}
	return features
}

// fitScreen learns from window-sized crops of both labels, as many of each.
func fitScreen(ctx context.Context, rng *rand.Rand, from *pool, cropsPerText int) (*regression, error) {
	model := newRegression(screen.Buckets, 2, screenRate, screenDamping)
	var features []feature
	for i := range cropsPerText * len(from.texts) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		slipped := i%2 == 0 && rng.Float64() < screenSlipShare
		t := from.draw(rng, i%2 == 1 || slipped)
		words := judge.WindowWords*2/3 + rng.IntN(judge.WindowWords*2/3)
		start := rng.IntN(max(1, t.words()-words/2)) - words/4
		crop := t.prose.Slice(max(0, start), min(t.words(), max(0, start)+words))
		if slipped {
			crop = slip(rng, crop)
		} else if from.hard && rng.Float64() < misspeltShare {
			crop = misspell(rng, crop)
		}
		features = screenFeatures(features[:0], roughen(rng, crop))
		model.learn(features, i%2)
	}
	return model, nil
}

// quantiseScreen keeps the log-odds of a machine as int8. The few weights beyond the range are clipped.
func quantiseScreen(model *regression) screen.Model {
	const largest = 8.0
	quantised := screen.Model{Weights: make([]int8, screen.Buckets), Scale: largest / math.MaxInt8}
	for i := range quantised.Weights {
		weight := max(-largest, min(largest, model.weights[2*i+1]-model.weights[2*i]))
		quantised.Weights[i] = int8(math.Round(float64(weight / quantised.Scale)))
	}
	return quantised
}

// foldScreens are two screens, each fitted on the half of the prompts that the other was not. They
// tell how hard a training crop is, which a screen that had learned it could not.
type foldScreens [2]*regression

func fitFoldScreens(ctx context.Context, seed uint64, from *pool) (foldScreens, error) {
	var folds foldScreens
	err := inParallel(ctx, len(folds), func(fold int) (err error) {
		half := filter(from.texts, func(t *text) bool { return foldOf(t) != fold })
		if needBothLabels("", half) != nil {
			half = from.texts
		}
		folds[fold], err = fitScreen(ctx, seeded(seed, -fold-1), newPool(half, from.hard), screenCropsPerText/3)
		return err
	})
	return folds, err
}

func foldOf(t *text) int { return binary(t.share() < 0.5) }

// doubt is the probability that a screen which never saw the text gives the crop the wrong label.
func (f foldScreens) doubt(t *text, crop string) float32 {
	return softmax(f[foldOf(t)].logits(screenFeatures(nil, crop)))[binary(t.human())]
}
