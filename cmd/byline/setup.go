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
	Into   string `help:"Install into this folder, not the user's cache. Byline also looks beside its executable." placeholder:"DIR" type:"path"`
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
	library, err := c.install(ctx)
	if err != nil {
		return err
	}
	wanted := encoder.Auto
	if c.GPU {
		wanted = encoder.CUDA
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

// install returns the library to check; "" is the one that other commands would find.
func (c *setupCommand) install(ctx context.Context) (string, error) {
	if c.ORTLib != "" || !c.GPU && c.Into == "" && ort.Find() != "" {
		return c.ORTLib, nil
	}
	build := ort.CPU
	if c.GPU {
		build = ort.GPU
	}
	if c.Into != "" {
		return ort.Install(ctx, build, c.Into, os.Stderr)
	}
	folder, err := build.CacheFolder()
	if err != nil {
		return "", fmt.Errorf("%w: name a folder with --into", err)
	}
	return ort.Install(ctx, build, folder, os.Stderr)
}
