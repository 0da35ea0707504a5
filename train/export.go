package train

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/tokenize"
	"github.com/byline-gateway/byline/verdict"
)

// export fills the bundle from a fine-tuned model: int8 weights, screen, bank, family classifier and
// calibration. All that is fitted after quantising is fitted on the int8 model that will be served.
func export(ctx context.Context, o Options, b *bundle.Bundle, model *bert.Model, tokenizer *tokenize.Tokenizer, from *pool, dev []*text) error {
	fmt.Fprintln(o.Log, "fitting the screen and building the bank")
	screenModel, err := fitScreen(ctx, seeded(o.Seed, -4), from, screenCropsPerText)
	if err != nil {
		return err
	}
	b.Screen = quantiseScreen(screenModel)
	rng := seeded(o.Seed, -5)
	machines := sample(rng, filter(from.texts, (*text).machine), bankCandidates)
	embeddings, err := embed(ctx, model, windowTokens(rng, model, tokenizer, machines), bert.DistanceHead)
	if err != nil {
		return err
	}
	b.Encoder, b.Bank = served(model), buildBank(embeddings)
	j, err := o.open(b)
	if err != nil {
		return err
	}
	defer j.Close()
	if err := fitFamilies(ctx, o.Log, o.Seed, j, filter(from.texts, func(t *text) bool { return !t.corrected })); err != nil {
		return err
	}
	if b.Calibration, err = calibrateOnDev(ctx, o.Log, j, dev, false); err != nil {
		return err
	}
	return reportAgreement(ctx, o, j, model, dev)
}

// served is the model as it is shipped: in int8, and without the head that only training needs.
func served(model *bert.Model) *bert.Model {
	quantised := model.Quantised()
	delete(quantised.Tensors, classHead+".weight")
	delete(quantised.Tensors, classHead+".bias")
	return quantised
}

// readAll screens each text, and encodes the windows that score at least threshold.
func readAll(ctx context.Context, p *progress, j *judge.Judge, texts []*text, threshold float64) ([]*judge.Reading, error) {
	readings := make([]*judge.Reading, len(texts))
	err := inParallel(ctx, len(texts), func(i int) error {
		defer p.add()
		readings[i] = j.Screen(texts[i].prose)
		return j.Encode(ctx, readings[i], readings[i].Pending(threshold))
	})
	return readings, cmp.Or(err, ctx.Err())
}

// reportAgreement says how often the served int8 model and the trainer's float model give one label.
func reportAgreement(ctx context.Context, o Options, j *judge.Judge, model *bert.Model, dev []*text) error {
	c := j.Bundle.Calibration
	dev = sample(seeded(0, 0), dev, cmp.Or(o.AgreementTexts, len(dev)))
	readings, err := readAll(ctx, newProgress(o.Log, "comparing int8 with float", 0, len(dev)), j, dev, c.ScreenThreshold)
	if err != nil {
		return err
	}
	var windows []*judge.Window
	var rows [][]int32
	labels := make([]verdict.Label, len(readings))
	for i, r := range readings {
		labels[i] = r.Verdict(c, verdict.Rates{}).Label
		for _, w := range r.Pending(c.ScreenThreshold) {
			windows, rows = append(windows, &r.Windows[w]), append(rows, j.Tokens(r, w))
		}
	}
	fmt.Fprintf(o.Log, "running the float model on %d windows\n", len(rows))
	embeddings, err := embed(ctx, model, rows, bert.DistanceHead)
	if err != nil {
		return err
	}
	bank := slices.Collect(slices.Chunk(j.Bundle.Bank.Float, j.Bundle.Bank.Shape[1]))
	for i, w := range windows {
		distances := mapEach(bank, func(reference []float32) float32 { return judge.L2(embeddings[i], reference) })
		slices.Sort(distances)
		copy(w.Nearest, distances)
	}
	same := 0
	for i, r := range readings {
		same += binary(r.Verdict(c, verdict.Rates{}).Label == labels[i])
	}
	fmt.Fprintf(o.Output, "the int8 model and the float model give the same label to %d of %d dev texts (%.2f%%)\n",
		same, len(dev), 100*float64(same)/float64(len(dev)))
	return nil
}
