package main

import (
	"context"
	"fmt"
	"os"

	"github.com/byline-gateway/byline/internal/encoder"
	"github.com/byline-gateway/byline/internal/ort"
	"github.com/byline-gateway/byline/internal/tokenize"
)

func init() {
	register("setup", "Install ONNX Runtime, and say which device and tokenizer are in use.", &setupCommand{})
}

type setupCommand struct {
	GPU    bool   `help:"Install the build for NVIDIA GPUs, and fail unless CUDA then works."`
	Into   string `help:"Only put the files in this folder, for packaging. Byline looks beside its executable." placeholder:"DIR" type:"path"`
	ORTLib string `help:"Install nothing, and check this copy of ONNX Runtime." name:"ort-lib" placeholder:"FILE"`
}

func (*setupCommand) Help() string {
	return `Fetches Microsoft's ONNX Runtime ` + ort.Version + ` with pip, checks its hash, and keeps the library in the user's
cache folder. Nothing is fetched if the library is already installed.

Examples:

	byline setup
	byline setup --gpu`
}

func (c *setupCommand) Run(ctx context.Context) error {
	build, wanted := ort.CPU, encoder.Auto
	if c.GPU {
		build, wanted = ort.GPU, encoder.CUDA
	}
	if c.Into != "" {
		_, err := ort.Install(ctx, build, c.Into, os.Stderr)
		return err
	}
	library, err := c.library(ctx, build)
	if err != nil {
		return err
	}
	device, why, err := encoder.ChooseDevice(wanted, library)
	if err != nil {
		return err
	}
	if why != "" {
		device += " (no CUDA: " + why + ")"
	}
	fmt.Printf("runtime    %s\ndevice     %s\ntokenizer  %s\n", ort.Library(), device, tokenize.Backend)
	return nil
}

// library returns the runtime that other commands will use, and installs it if need be.
func (c *setupCommand) library(ctx context.Context, build ort.Build) (string, error) {
	if c.ORTLib != "" {
		return c.ORTLib, nil
	}
	if found := ort.Find(); found != "" && build.IsMetBy(found) {
		return found, nil
	}
	folder, err := build.CacheFolder()
	if err != nil {
		return "", fmt.Errorf("%w: install beside the executable with --into", err)
	}
	return ort.Install(ctx, build, folder, os.Stderr)
}
