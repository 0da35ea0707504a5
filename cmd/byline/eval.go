package main

import (
	"context"

	"github.com/byline-gateway/byline/train"
)

func init() { register("eval", "Measure how often a model flags texts.", &evalCommand{}) }

type evalCommand struct {
	Sets       []string `arg:"" name:"path" help:"Files or folders of texts, labelled or not. Each is reported apart."`
	Model      string   `help:"Folder of a model bundle. Default: the one in the binary." placeholder:"DIR"`
	Compare    string   `help:"A second model, or 'default' for the one in the binary." placeholder:"DIR"`
	NoScreen   bool     `help:"Send every window to the encoder."`
	MinWords   int      `help:"Leave out texts with fewer words of prose." placeholder:"N"`
	FirstWords int      `help:"Cut each text after so many words." placeholder:"N"`
	Stress     bool     `help:"Also measure disguised machine posts, decorated human posts and mixed posts."`
	Report     string   `help:"Write a page of charts." placeholder:"FILE.html"`
	corpusFlags
}

func (*evalCommand) Help() string {
	return `Prints false-positive and detection rates by set, source and length. For posts with no label, it shows what would have been flagged, blocked and left unscored.

Examples:
  byline eval archive.csv
  byline eval archive.csv --model our-model --compare default
  byline eval corpus/unseen --min-words 50 --report unseen.html`
}

func (c *evalCommand) Run(ctx context.Context) error {
	models := []string{modelFolder(c.Model)}
	if c.Compare != "" {
		models = append(models, modelFolder(c.Compare))
	}
	return train.Evaluate(ctx, train.EvalOptions{
		Common: c.common(), Sets: c.Sets, Models: models, Rates: c.rates(), NoScreen: c.NoScreen,
		MinWords: c.MinWords, FirstWords: c.FirstWords, Stress: c.Stress, Report: c.Report,
	})
}
