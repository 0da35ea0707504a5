package train

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"text/tabwriter"

	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/tokenize"
	"github.com/byline-gateway/byline/verdict"
)

const (
	// heldBackShare of the decisions is not trained on, so that the old and new models can be compared.
	heldBackShare = 0.25
	// retrainRate is low, so that a few hundred decisions adjust the model and do not replace it.
	retrainRate = 2e-5
	// retrainEpochs is how often each decision is read, unless the number of steps is given.
	retrainEpochs = 4
)

// RetrainOptions describe the fine-tuning of a finished model.
type RetrainOptions struct {
	Common
	// Archive sets the new model's thresholds, since the old ones hold only for the old weights.
	Archive
	// From is the folder of the bundle to start from. Default: the one in the binary.
	From string
	// Decisions are files and folders of labelled posts, such as the review page exports.
	Decisions []string
	// Out is a new folder for the bundle.
	Out  string
	Seed uint64
	// Steps and Rate may be 0, for a few passes at a low rate.
	Steps int
	Rate  float64
}

// Retrain fine-tunes a model's encoder on moderators' decisions, calibrates it, and compares it with
// the old model on decisions that it has not seen. The screen, bank and family classifier stay.
func Retrain(ctx context.Context, o RetrainOptions) error {
	if err := errors.Join(bundle.CheckFree(o.Out), o.Rates.Validate()); err != nil {
		return err
	}
	old, err := o.load(o.From)
	if err != nil {
		return err
	}
	defer old.Close()
	decisions, err := readLabelled(ctx, o.Log, o.Markup, o.Decisions...)
	if err != nil {
		return err
	}
	learn, heldBack := splitByGroup(decisions, heldBackShare)
	if err := cmp.Or(needBothLabels("the decisions to train on", learn), needBothLabels("the decisions held back", heldBack)); err != nil {
		return fmt.Errorf("%w, so collect more decisions", err)
	}
	humans, err := o.humans(ctx, o.Common)
	if err != nil {
		return err
	}
	// A post that the model has learned would make its thresholds look safer than they are.
	decided := byGroup(decisions)
	humans = filter(humans, func(t *text) bool { return decided[t.Group] == nil })
	if err := enoughToCalibrate(humans); err != nil {
		return fmt.Errorf("apart from the decisions, %w", err)
	}

	b := *old.Bundle
	run := o.run(learn)
	if err := retrainEncoder(ctx, run, &b, learn); err != nil {
		return err
	}
	fresh, err := o.open(&b)
	if err != nil {
		return err
	}
	defer fresh.Close()
	if err := o.setThresholds(ctx, o.Common, fresh, humans); err != nil {
		return err
	}
	if err := o.compare(ctx, old, fresh, heldBack); err != nil {
		return err
	}
	if err := o.save(&b, o.Out); err != nil {
		return err
	}
	return os.Remove(run.checkpointPath())
}

func (o RetrainOptions) run(learn []*text) Options {
	s, words := DefaultSettings, 0
	for _, t := range learn {
		words += t.words()
	}
	const tokensPerWord = 1.3
	s.Steps = cmp.Or(o.Steps, int(math.Ceil(retrainEpochs*tokensPerWord*float64(words)/float64(batchesPerStep*s.BatchTokens))))
	s.Encoder, s.Seed, s.Rate, s.WordRate, s.Mining, s.FamilyWeight = o.From, o.Seed, cmp.Or(o.Rate, retrainRate), 0, 0, 0
	return Options{Common: o.Common, Settings: s, Out: o.Out}
}

func retrainEncoder(ctx context.Context, o Options, b *bundle.Bundle, texts []*text) error {
	tokenizer, err := tokenize.New(b.Tokenizer)
	if err != nil {
		return err
	}
	defer tokenizer.Close()
	model := trainable(b.Encoder)
	only := stage{name: "fine-tuning", checkpoint: o.checkpointPath(), from: newPool(texts, false), seed: o.Seed, steps: o.Steps}
	if err := o.fineTune(ctx, o.Log, model, tokenizer, only); err != nil {
		return err
	}
	b.Encoder = served(model)
	b.Training, err = json.Marshal(struct {
		From string `json:"from"`
		Settings
	}{b.ID, o.Settings})
	return err
}

func (o RetrainOptions) compare(ctx context.Context, old, fresh *judge.Judge, heldBack []*text) error {
	table := tabwriter.NewWriter(o.Output, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nheld-back decisions\thuman posts flagged\tmachine posts flagged")
	for i, j := range []*judge.Judge{old, fresh} {
		c := j.Bundle.Calibration
		readings, err := readAll(ctx, newProgress(o.Log, "comparing", 0, len(heldBack)), j, heldBack, c.ScreenThreshold)
		if err != nil {
			return err
		}
		var flagged [2]proportion
		for k, r := range readings {
			flagged[binary(heldBack[k].machine())].add(r.Verdict(c, o.Rates).Label != verdict.Human)
		}
		fmt.Fprintf(table, "%s model\t%s\t%s\n", []string{"old", "new"}[i], flagged[0], flagged[1])
	}
	return table.Flush()
}
