package main

import (
	"context"

	"github.com/byline-gateway/byline/train"
)

func init() {
	register("calibrate", "Set a model's thresholds on your forum's own posts.", &calibrateCommand{})
}

type calibrateCommand struct {
	Archive      []string `arg:"" name:"path" help:"Files or folders of posts."`
	Out          string   `required:"" help:"New folder for the calibrated model." placeholder:"DIR"`
	Model        string   `help:"Folder of the model to calibrate. Default: the one in the binary." placeholder:"DIR"`
	AssumeHuman  bool     `help:"Count posts with neither a label nor a date as human."`
	DistanceOnly bool     `help:"Make a model that judges by the Siamese distance alone. It needs posts of both labels."`
	corpusFlags
}

func (*calibrateCommand) Help() string {
	return `Posts from before December 2022 count as human, and need no label. The new model serves any rates; the report says whether there were enough posts to promise the ones that you name.

Example:
  byline calibrate archive.csv --out our-model
  byline serve --model our-model ...`
}

func (c *calibrateCommand) Run(ctx context.Context) error {
	return train.Calibrate(ctx, train.CalibrateOptions{
		Common: c.common(), Archive: train.Archive{Paths: c.Archive, AssumeHuman: c.AssumeHuman, Rates: c.rates()},
		Model: modelFolder(c.Model), Out: c.Out, DistanceOnly: c.DistanceOnly,
	})
}
