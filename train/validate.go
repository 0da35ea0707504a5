package train

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/tokenize"
)

// windowTokens tokenises one window, drawn at random, of each text.
func windowTokens(rng *rand.Rand, model *bert.Model, tokenizer *tokenize.Tokenizer, texts []*text) [][]int32 {
	return mapEach(texts, func(t *text) []int32 {
		w := pick(rng, judge.Cut(t.prose))
		return tokenizer.Encode(t.prose.Slice(w.From, w.To), min(judge.MaxTokens, model.Config.Positions))
	})
}

// validate reports how well the encoder alone sorts single windows of dev: of the held-out sources,
// if there are any. It is the figure by which to choose between settings.
func validate(ctx context.Context, o Options, model *bert.Model, tokenizer *tokenize.Tokenizer, dev []*text) error {
	const windows = 5000
	if len(o.HoldOut) > 0 {
		dev = filter(dev, func(t *text) bool { return slices.Contains(o.HoldOut, t.Source) })
		if err := needBothLabels("the held-out sources", dev); err != nil {
			return err
		}
	}
	rng := seeded(0, 0)
	dev = sample(rng, dev, windows)
	embeddings, err := embed(ctx, model, windowTokens(rng, model, tokenizer, dev), bert.DistanceHead)
	if err != nil {
		return err
	}
	var s scores
	for i, e := range embeddings {
		s.add(dev[i].machine(), -dot(e, e))
	}
	fmt.Fprintf(o.Log, "validation on single windows (%d human, %d machine): AUROC %.4f; %.1f%% detected at 1%% false positives, %.1f%% at 5%%\n",
		len(s[0]), len(s[1]), s.auroc(), 100*s.detectedAt(0.01), 100*s.detectedAt(0.05))
	return nil
}
