package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"golang.org/x/time/rate"

	"github.com/byline-gateway/byline/internal/batch"
	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

func init() { register("score", "Judge the texts in files, or on standard input.", &scoreCommand{}) }

type scoreCommand struct {
	Files       []string      `arg:"" optional:"" name:"file" help:"Text, CSV or JSON Lines files, or folders of them. Default: standard input."`
	JSON        bool          `help:"Print a verdict a line as JSON."`
	Explain     bool          `help:"Show the prompt, Text B, the distances and the flagged passages."`
	Markup      string        `enum:"markdown,discourse,html,bbcode,plain" default:"markdown" help:"How the texts are marked up: ${enum}."`
	SuspectRate float64       `placeholder:"SHARE" help:"Share of human posts that may be flagged. Default: 0.005."`
	MachineRate float64       `placeholder:"SHARE" help:"Share of human posts that may be labelled machine. Default: 0.001."`
	Budget      time.Duration `placeholder:"TIME" help:"Time for one text, such as 200ms. Default: no limit."`
	Engine      engineFlags   `embed:""`
	LLM         llmFlags      `embed:""`
}

func (*scoreCommand) Help() string {
	return `A text file is one post. CSV and JSON Lines hold a post a row, in "text", with an optional "id" and "prompt".
Verdicts come in input order. With --llm-url, the posts that the screen does not clear go to that LLM.

The exit code is 0 whatever the verdicts, 3 if some rows could not be read, and 1 if the run failed.

Examples:
  byline score post.txt
  byline score --json --markup html comments.csv > verdicts.jsonl
  byline score --explain --llm-url http://localhost:11434/v1 --llm-model llama3.2 post.txt`
}

func (c *scoreCommand) rates() verdict.Rates {
	return verdict.Rates{Suspect: c.SuspectRate, Machine: c.MachineRate}
}

func (c *scoreCommand) Validate() error {
	if c.Budget < 0 {
		return errors.New("--budget must not be negative")
	}
	return c.rates().Validate()
}

func (c *scoreCommand) Run(ctx context.Context) error {
	engine, err := scorer.Open(c.Engine.options())
	if err != nil {
		return err
	}
	defer engine.Close()
	pipeline, err := scorer.NewPipeline(ctx, engine, scorer.PipelineConfig{
		LLM: c.LLM.config(), Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	})
	if err != nil {
		return err
	}
	defer pipeline.Close()

	if len(c.Files) == 0 {
		if c.Files = []string{"-"}; isatty.IsTerminal(os.Stdin.Fd()) {
			fmt.Fprintln(os.Stderr, "Type or paste a post, then press Ctrl-D.")
		}
	}
	job := batch.Job{
		Pipeline: pipeline, Workers: c.workers(engine), Markup: verdict.Markup(c.Markup), Rates: c.rates(), Budget: c.Budget,
		JSON: c.JSON, Explain: c.Explain, Out: os.Stdout, Log: os.Stderr,
	}
	terminal := isatty.IsTerminal(os.Stderr.Fd())
	if terminal && !isatty.IsTerminal(os.Stdout.Fd()) {
		often := rate.Sometimes{Interval: 200 * time.Millisecond}
		job.Progress = func(t batch.Totals) { often.Do(func() { fmt.Fprintf(os.Stderr, "%v\r", t) }) }
	}
	totals, err := job.Run(ctx, dataset.Read(c.Files...))
	if terminal && totals != (batch.Totals{}) {
		fmt.Fprintln(os.Stderr, totals)
	}
	if err == nil && totals.BadRows > 0 {
		return badRowsError(totals.BadRows)
	}
	return err
}

// workers keeps the encoder and the LLM busy, unless a text's budget would be spent in their queues.
func (c *scoreCommand) workers(engine *scorer.Engine) int {
	switch {
	case c.Budget > 0:
		return engine.Workers()
	case c.LLM.LLMURL != "":
		return engine.Workers() + c.LLM.LLMConcurrency
	case engine.Device() == "cuda":
		return 128 // Enough to fill its batches.
	default:
		return 2 * engine.Workers()
	}
}

type badRowsError int

func (n badRowsError) Error() string { return fmt.Sprintf("%d of the rows could not be read", int(n)) }
func (badRowsError) ExitCode() int   { return exitBadRows }
