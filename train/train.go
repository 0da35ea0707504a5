package train

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/encoder"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/ort"
	"github.com/byline-gateway/byline/internal/tokenize"
	"github.com/byline-gateway/byline/verdict"
)

// Common is what every job of this package takes.
type Common struct {
	// Markup is that of the texts. Default: Markdown.
	Markup verdict.Markup
	// Library is the path of ONNX Runtime's shared library. Default: the one from `byline setup`.
	Library string
	// Log gets progress and bad rows, and Output the results. Both must be set.
	Log, Output io.Writer
}

// open starts a bundle on the CPU, where the thresholds are set.
func (c Common) open(b *bundle.Bundle) (*judge.Judge, error) {
	return judge.Open(b, encoder.Options{Library: c.Library, Device: "cpu"})
}

// load starts the bundle in a folder, or the one in the binary if folder is empty.
func (c Common) load(folder string) (*judge.Judge, error) {
	b, err := bundle.Load(folder)
	if err != nil {
		return nil, err
	}
	return c.open(b)
}

func (c Common) save(b *bundle.Bundle, folder string) error {
	if err := b.Save(folder); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.Output, "\nWrote model %s. Use it with --model %s\n", b.ID, folder)
	return err
}

// Options describe a training run.
type Options struct {
	Common
	Settings
	// Train is the files and folders to learn from, and Dev those to calibrate on. They must not
	// share texts or prompts. Without Dev, some of Train's prompts are set aside.
	Train, Dev []string
	// Out is a new folder for the bundle. The checkpoints are kept beside it until the run has ended.
	Out string
	// ValidateOnly stops after the validation figure, which is all that comparing settings needs.
	ValidateOnly bool
	// AgreementTexts is how many dev texts the int8 and float models are compared on; 0 means all.
	AgreementTexts int
}

// devShare of the prompts is set aside where no texts are named for calibration or testing.
const devShare = 0.15

func (o Options) checkpointPath() string { return filepath.Clean(o.Out) + ".checkpoint" }

// check fails before the long work what would otherwise fail after it.
func (o Options) check() error {
	if o.Steps < 2 || o.BatchTokens < 1 || o.Rate <= 0 || o.WordRate < 0 || o.Mining < 0 || o.Mining >= 1 {
		return errors.New("steps must be above 1, batch tokens and the learning rate above 0, and mining from 0 to below 1")
	}
	return errors.Join(bundle.CheckFree(o.Out), ort.Load(o.Library))
}

// Run trains a model and writes its bundle. After a kill, the same call resumes from the checkpoint.
func Run(ctx context.Context, o Options) error {
	if err := o.check(); err != nil {
		return err
	}
	texts, dev, err := o.read(ctx)
	if err != nil {
		return err
	}
	rewrites := findRewrites(texts)
	texts = dropCloseRewrites(texts, rewrites)
	fmt.Fprintf(o.Log, "training on %d texts, with %d to calibrate on\n", len(texts), len(dev))
	if err := needBothLabels("the training texts", texts); err != nil {
		return err
	}
	model, tokenizerJSON, err := bert.FromHub(ctx, o.Encoder, o.Layers)
	if err != nil {
		return err
	}
	tokenizer, err := tokenize.New(tokenizerJSON)
	if err != nil {
		return err
	}
	defer tokenizer.Close()

	if err := sortByTopic(ctx, seeded(o.Seed, -7), model, tokenizer, texts); err != nil {
		return err
	}
	first := stage{name: "stage 1 of 2", checkpoint: o.checkpointPath(), from: newPool(texts, false), seed: o.Seed, steps: (o.Steps + 1) / 2}
	from := newPool(slices.Concat(texts, correctedTexts(seeded(o.Seed, -8), rewrites)), true)
	second := stage{name: "stage 2 of 2", checkpoint: first.checkpoint + "2", from: from, seed: ^o.Seed, steps: o.Steps / 2}
	if err := o.fineTune(ctx, o.Log, model, tokenizer, first, second); err != nil {
		return err
	}
	if err := validate(ctx, o, model, tokenizer, dev); err != nil || o.ValidateOnly {
		return err
	}
	b := &bundle.Bundle{Base: filepath.Base(o.Encoder), Tokenizer: tokenizerJSON, CutsAtPassage: true}
	if b.Training, err = json.Marshal(o.Settings); err != nil {
		return err
	}
	if err := export(ctx, o, b, model, tokenizer, from, dev); err != nil {
		return err
	}
	if err := o.save(b, o.Out); err != nil {
		return err
	}
	return errors.Join(os.Remove(first.checkpoint), os.Remove(second.checkpoint))
}

func (o Options) read(ctx context.Context) (texts, dev []*text, err error) {
	if texts, err = readLabelled(ctx, o.Log, o.Markup, o.Train...); err != nil {
		return nil, nil, err
	}
	if len(o.Dev) == 0 {
		texts, dev = splitByGroup(texts, devShare)
	} else if dev, err = readLabelled(ctx, o.Log, o.Markup, o.Dev...); err != nil {
		return nil, nil, err
	}
	all := len(texts) + len(dev)
	if texts, dev = dropBaseModels(texts), dropBaseModels(dev); len(texts)+len(dev) < all {
		fmt.Fprintf(o.Log, "left out %d machine texts that are a base model's\n", all-len(texts)-len(dev))
	}
	if err := cmp.Or(needBothLabels("the texts to calibrate on", dev), enoughToCalibrate(dev)); err != nil {
		return nil, nil, err
	}
	return filter(texts, func(t *text) bool { return !slices.Contains(o.HoldOut, t.Source) }), dev, nil
}
