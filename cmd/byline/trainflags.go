package main

import (
	"os"

	"github.com/byline-gateway/byline/train"
	"github.com/byline-gateway/byline/verdict"
)

// builtInModel names the model in the binary where a flag needs a value.
const builtInModel = "default"

func modelFolder(name string) string {
	if name == builtInModel {
		return ""
	}
	return name
}

// corpusFlags are shared by train, calibrate and eval.
type corpusFlags struct {
	Markup      verdict.Markup `help:"Markup of the texts: ${enum}." default:"markdown" enum:"markdown,discourse,html,bbcode,plain"`
	SuspectRate float64        `help:"Share of human posts that may be flagged. Default: 0.005." placeholder:"SHARE"`
	MachineRate float64        `help:"Share of human posts that may be labelled machine. Default: 0.001." placeholder:"SHARE"`
	ORTLib      string         `help:"ONNX Runtime's shared library. Default: the one from 'byline setup'." name:"ort-lib" placeholder:"FILE"`
}

func (f corpusFlags) common() train.Common {
	return train.Common{Markup: f.Markup, Library: f.ORTLib, Log: os.Stderr, Output: os.Stdout}
}

func (f corpusFlags) rates() verdict.Rates {
	return verdict.Rates{Suspect: f.SuspectRate, Machine: f.MachineRate}
}
