package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/generator"
	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/tokenize"
)

// PaperOptions describe a run of one of the papers' systems. A setting that is zero takes the paper's value.
type PaperOptions struct {
	Common
	// Recipe is one of [Recipes].
	Recipe string
	// Train, Dev and Test are files and folders; each is one data set. Where Dev or Test is empty,
	// 15% of each training set's prompts are set aside for it.
	Train, Dev, Test []string

	Encoder string
	Layers  int
	Seed    uint64
	Epochs  int
	Rate    float64
	// Tokens is how much of each text the encoder reads.
	Tokens int

	// Pairs is the number of training pairs from each data set.
	Pairs int
	// Cosine makes CLAID use cosine distance, not L2.
	Cosine bool
	// Crops makes CLAID pool by the mean, train on random crops of Tokens tokens, and embed a text as
	// the mean of its first few.
	Crops bool
	// TextBModel names an LLM of the data. CLAID then never trains on it, and tests with it as Text B.
	TextBModel string
	// Inverted is how many pairs of each test set are also tested with LLM's answer to an inverted prompt.
	Inverted int

	// PerClass is the most texts of each family that an attribution system trains, or is tested, on.
	PerClass int
	// Candidates are the models at LLM's URL whose rewordings ParaCls reads.
	Candidates []string

	LLM generator.Config
	// Replies is a folder in which the LLM's replies are kept for the next run.
	Replies string
}

// recipe is one system, with its paper's settings.
type recipe struct {
	run     func(ctx context.Context, s *study) error
	encoder string
	pooling bert.Pooling
	epochs  int
	rate    float64
}

const (
	bertBase        = "google-bert/bert-base-uncased"
	robertaLarge    = "FacebookAI/roberta-large"
	sentenceEncoder = "sentence-transformers/all-MiniLM-L6-v2"
)

func recipes() map[string]recipe {
	return map[string]recipe{
		"claid":       {claid, bertBase, bert.CLS, 5, 2e-5},
		"classifier":  {classifierBaseline, bertBase, bert.CLS, 5, 2e-5},
		"logistic":    {run: logisticBaseline},
		"naive-bayes": {run: bayesBaseline},
		"unsim":       {unSim, sentenceEncoder, bert.Mean, 0, 0},
		"textcls":     {textCls, robertaLarge, bert.CLS, 10, 1e-5},
		"paracls":     {paraCls, robertaLarge, bert.CLS, 10, 1e-5},
		"tripsim":     {tripSim, sentenceEncoder, bert.Mean, 10, 1e-5},
	}
}

// Recipes names the papers' systems.
func Recipes() []string { return slices.Sorted(maps.Keys(recipes())) }

// dataSet is the texts of one file or folder.
type dataSet struct {
	name  string
	texts []*text
}

// study is one run of a recipe.
type study struct {
	PaperOptions
	train, dev, test []dataSet
	// model and tokenizer are nil for a recipe with no encoder.
	model     *bert.Model
	tokenizer *tokenize.Tokenizer
}

// Reproduce trains one of the papers' systems and prints its results on each test set. It writes no bundle.
func Reproduce(ctx context.Context, o PaperOptions) error {
	r, known := recipes()[o.Recipe]
	if !known {
		return fmt.Errorf("no recipe is named %q; the papers' are %s", o.Recipe, strings.Join(Recipes(), ", "))
	}
	if min(o.Epochs, o.Tokens, o.Pairs, o.Inverted, o.PerClass) < 0 || o.Rate < 0 {
		return errors.New("a count or a rate is negative")
	}
	if (o.Inverted > 0 || o.Recipe == "paracls") && o.LLM.URL == "" {
		return errors.New("this run asks an LLM; name one with --llm-url")
	}
	const paperPairs, paperTokens = 4200, 512
	o.Encoder, o.Epochs, o.Rate = cmp.Or(o.Encoder, r.encoder), cmp.Or(o.Epochs, r.epochs), cmp.Or(o.Rate, r.rate)
	o.Pairs, o.Tokens = cmp.Or(o.Pairs, paperPairs), cmp.Or(o.Tokens, paperTokens)
	s := &study{PaperOptions: o}
	if err := s.read(ctx); err != nil {
		return err
	}
	if r.encoder != "" {
		model, tokenizerJSON, err := bert.FromHub(ctx, o.Encoder, o.Layers)
		if err != nil {
			return err
		}
		if s.tokenizer, err = tokenize.New(tokenizerJSON); err != nil {
			return err
		}
		defer s.tokenizer.Close()
		s.model, s.Tokens, model.Config.Pooling = model, min(s.Tokens, model.Config.Positions), r.pooling
	}
	return r.run(ctx, s)
}

func (s *study) read(ctx context.Context) error {
	for _, part := range []struct {
		paths []string
		sets  *[]dataSet
	}{{s.Train, &s.train}, {s.Dev, &s.dev}, {s.Test, &s.test}} {
		for _, path := range part.paths {
			texts, err := readLabelled(ctx, s.Log, s.Markup, path)
			if err != nil {
				return err
			}
			*part.sets = append(*part.sets, dataSet{filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)), texts})
		}
	}
	for i := range s.train {
		set, taken := &s.train[i], 0.0
		setAside := func(into *[]dataSet) {
			taken += devShare
			var aside []*text
			set.texts, aside = splitByGroup(set.texts, taken)
			*into = append(*into, dataSet{set.name, aside})
		}
		if len(s.Dev) == 0 {
			setAside(&s.dev)
		}
		if len(s.Test) == 0 {
			setAside(&s.test)
		}
	}
	return nil
}

func (s *study) tokens(t *text) []int32 { return s.tokenizer.Encode(t.prose.Text, s.Tokens) }

// fit runs the shared loop for the study's epochs, and keeps the weights of the one that validates best.
func (s *study) fit(ctx context.Context, name string, o objective, batches int, validate func() (float64, error)) error {
	stepsPerEpoch := (batches + batchesPerStep - 1) / batchesPerStep
	best, bestScore := s.model, -1.0
	l := loop{
		name: name, model: s.model, objective: o, seed: s.Seed, steps: s.Epochs * stepsPerEpoch, decay: 0.9, log: s.Log,
		rate: func(string) float64 { return s.Rate },
		afterStep: func(done int) error {
			if done%stepsPerEpoch != 0 || s.Epochs == 1 {
				return nil
			}
			score, err := validate()
			fmt.Fprintf(s.Log, "%s: epoch %d validates at %.4f\n", name, done/stepsPerEpoch, score)
			if score > bestScore {
				best, bestScore = trainable(s.model), score
			}
			return err
		},
	}
	err := l.run(ctx)
	s.model = best
	return err
}

// deck deals items in a new random order on each pass.
type deck[T any] struct{ all, left []T }

func (d *deck[T]) deal(rng *rand.Rand) (item T) {
	if len(d.left) == 0 {
		d.left = sample(rng, d.all, len(d.all))
	}
	item, d.left = d.left[0], d.left[1:]
	return item
}
