package main

import "github.com/byline-gateway/byline/scorer"

// engineFlags are shared by the commands that run the model.
type engineFlags struct {
	Model    string `group:"Model" help:"Folder of a model bundle. Default: the one in the binary." placeholder:"DIR"`
	ORTLib   string `group:"Model" help:"ONNX Runtime's shared library. Default: the one from 'byline setup'." name:"ort-lib" placeholder:"FILE"`
	Device   string `group:"Model" help:"Where the encoder runs: auto, cpu or cuda." default:"auto" enum:"auto,cpu,cuda"`
	Workers  int    `group:"Model" help:"Cores that the encoder uses. Default: all." placeholder:"N"`
	NoScreen bool   `group:"Model" help:"Send every window to the encoder, also those that the screen would clear."`
}

func (f engineFlags) options() scorer.Options {
	return scorer.Options{Model: f.Model, Library: f.ORTLib, Device: f.Device, Workers: f.Workers, NoScreen: f.NoScreen}
}
