package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/byline-gateway/byline/train"
)

func init() {
	register("train", "Train a model, fine-tune one, or run a paper's system.", &trainCommand{})
}

type trainCommand struct {
	Texts       []string `arg:"" name:"path" help:"Files or folders of labelled texts."`
	Out         string   `help:"New folder for the model." placeholder:"DIR"`
	Dev         []string `help:"Texts to calibrate on. Default: 15% of the prompts. With --from: your archive of old posts." placeholder:"PATH"`
	From        string   `help:"Fine-tune this model, or 'default' for the one in the binary." placeholder:"DIR" xor:"kind"`
	AssumeHuman bool     `help:"With --from: count archived posts with neither a label nor a date as human."`
	Encoder     string   `help:"BERT or RoBERTa checkpoint: a folder, or a name on Hugging Face. Default: the recipe's." placeholder:"NAME"`
	Layers      *int     `help:"Keep only the first layers; 0 keeps all. Default: the recipe's." placeholder:"N"`
	Seed        uint64   `help:"Seed of all that is random." default:"1"`
	Steps       int      `help:"Number of updates. Default: the recipe's." placeholder:"N"`
	Rate        float64  `help:"Peak learning rate. Default: the recipe's." placeholder:"RATE"`
	corpusFlags

	WordRate       *float64 `group:"Comparing settings" help:"Learning rate of the word embeddings." placeholder:"RATE"`
	Mining         *float64 `group:"Comparing settings" help:"Share of the easy crops that are passed over." placeholder:"SHARE"`
	FamilyWeight   *float64 `group:"Comparing settings" help:"Weight of the family head's loss." placeholder:"W"`
	HoldOut        []string `group:"Comparing settings" help:"Sources to leave out of training and to validate on." placeholder:"SOURCE"`
	ValidateOnly   bool     `group:"Comparing settings" help:"Stop after the validation figure."`
	AgreementTexts int      `group:"Comparing settings" help:"Dev texts on which int8 is compared with float. Default: all." placeholder:"N"`

	Recipe     string   `group:"Papers" xor:"kind" help:"claid, classifier, logistic, naive-bayes, unsim, textcls, paracls or tripsim. These print results and write no model." placeholder:"NAME"`
	Test       []string `group:"Papers" help:"Texts to test on. Default: 15% of the prompts." placeholder:"PATH"`
	Epochs     int      `group:"Papers" help:"Passes over the data. Default: the paper's." placeholder:"N"`
	Tokens     int      `group:"Papers" help:"Tokens read of each text. Default: 512." placeholder:"N"`
	Pairs      int      `group:"Papers" help:"Training pairs from each data set. Default: 4200." placeholder:"N"`
	Cosine     bool     `group:"Papers" help:"Use cosine distance, not L2."`
	Crops      bool     `group:"Papers" help:"claid: pool by the mean, train on random crops, and read up to five crops of a text."`
	TextBModel string   `group:"Papers" name:"text-b-model" help:"Keep this LLM's texts out of training, and test with them as Text B." placeholder:"NAME"`
	Inverted   int      `group:"Papers" help:"Also test so many pairs of each set with an inverted prompt's Text B." placeholder:"N"`
	PerClass   int      `group:"Papers" help:"Most training texts of each family; a quarter as many test it. Default: all." placeholder:"N"`
	Candidates []string `group:"Papers" help:"Models at --llm-url whose rewordings paracls reads." placeholder:"NAME"`
	Replies    string   `group:"Papers" help:"Folder in which the LLM's replies are kept." default:"llm-replies"`
	llmFlags
}

func (*trainCommand) Help() string {
	return `A run writes a checkpoint beside --out every two minutes. After a kill, give the same command again and it resumes. A model is never overwritten.

Examples:
  byline train corpus/train --dev corpus/dev --out model
  byline train decisions.jsonl --from default --dev archive.csv --out our-model
  byline train hc3.jsonl --recipe claid`
}

// Validate makes a missing flag a usage error.
func (c *trainCommand) Validate() error {
	switch {
	case c.Recipe == "" && c.Out == "":
		return errors.New("name a new folder for the model with --out")
	case c.Recipe != "" && c.Out != "":
		return errors.New("a paper's recipe writes no model, so it takes no --out")
	case c.From != "" && len(c.Dev) == 0:
		return errors.New("new weights need new thresholds: name an archive of old posts with --dev")
	}
	return nil
}

func (c *trainCommand) Run(ctx context.Context) error {
	switch {
	case c.Recipe != "":
		return train.Reproduce(ctx, train.PaperOptions{
			Common: c.common(), Recipe: c.Recipe, Train: c.Texts, Dev: c.Dev, Test: c.Test,
			Encoder: c.Encoder, Layers: *cmp.Or(c.Layers, new(0)), Seed: c.Seed, Epochs: c.Epochs, Rate: c.Rate, Tokens: c.Tokens,
			Pairs: c.Pairs, Cosine: c.Cosine, Crops: c.Crops, TextBModel: c.TextBModel, Inverted: c.Inverted,
			PerClass: c.PerClass, Candidates: c.Candidates, LLM: c.config(), Replies: c.Replies,
		})
	case c.From != "":
		return train.Retrain(ctx, train.RetrainOptions{
			Common: c.common(), Archive: train.Archive{Paths: c.Dev, AssumeHuman: c.AssumeHuman, Rates: c.rates()},
			From: modelFolder(c.From), Decisions: c.Texts, Out: c.Out, Seed: c.Seed, Steps: c.Steps, Rate: c.Rate,
		})
	}
	s := train.DefaultSettings
	s.Encoder, s.Layers, s.Seed, s.HoldOut = cmp.Or(c.Encoder, s.Encoder), *cmp.Or(c.Layers, &s.Layers), c.Seed, c.HoldOut
	s.Steps, s.Rate, s.WordRate = cmp.Or(c.Steps, s.Steps), cmp.Or(c.Rate, s.Rate), *cmp.Or(c.WordRate, &s.WordRate)
	s.Mining, s.FamilyWeight = *cmp.Or(c.Mining, &s.Mining), *cmp.Or(c.FamilyWeight, &s.FamilyWeight)
	return train.Run(ctx, train.Options{
		Common: c.common(), Settings: s, Train: c.Texts, Dev: c.Dev, Out: c.Out, ValidateOnly: c.ValidateOnly, AgreementTexts: c.AgreementTexts,
	})
}
