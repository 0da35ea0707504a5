// Package scorer turns text into verdicts, and serves them over NATS.
//
// An [Engine] is the model alone. A [Pipeline] adds caches, Text B and appeals to it, and a [Node]
// offers a pipeline on the scorers' queue group.
package scorer

import (
	"context"

	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/encoder"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/verdict"
)

// Options say which model an [Engine] runs, and where. The zero value is ready to use.
type Options struct {
	// Model is the folder of a model bundle. Default: the one in the binary.
	Model string
	// Library is the path of ONNX Runtime's shared library. Default: the one from `byline setup`.
	Library string
	// Device is "auto", "cpu" or "cuda". Default: "auto".
	Device string
	// Workers is the number of windows that are encoded at once on the CPU. Default: one for each core.
	Workers int
	// NoScreen sends every window to the encoder.
	NoScreen bool
}

// Engine judges posts against the bank of Text B embeddings. It is safe for concurrent use.
type Engine struct {
	judge *judge.Judge
}

// Open loads a model and starts its encoder.
func Open(options Options) (*Engine, error) {
	b, err := bundle.Load(options.Model)
	if err != nil {
		return nil, err
	}
	j, err := judge.Open(b, encoder.Options{Library: options.Library, Device: options.Device, Workers: options.Workers})
	if err != nil {
		return nil, err
	}
	j.NoScreen = options.NoScreen
	return &Engine{judge: j}, nil
}

// Close frees the engine. No call may be running or follow.
func (e *Engine) Close() { e.judge.Close() }

// Model is the id of the model. It changes with the weights and with the calibration.
func (e *Engine) Model() string { return e.judge.Bundle.ID }

// Device is where the encoder runs: "cpu" or "cuda".
func (e *Engine) Device() string { return e.judge.Encoder.Device() }

// Workers is the number of windows that are encoded at once.
func (e *Engine) Workers() int { return e.judge.Encoder.Workers() }

// Score judges a post. If ctx ends first, the verdict rests on the most suspicious windows and is
// provisional, or is [verdict.Timeout] if none was encoded.
func (e *Engine) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	return e.Examine(ctx, post).Verdict()
}

// Examination is a post whose windows have been screened and encoded.
type Examination struct {
	judge   *judge.Judge
	post    verdict.Post
	reading *judge.Reading
	reason  verdict.Reason
}

// Examine does the costly part of [Engine.Score], so that the post can be judged against more than
// one set of references.
func (e *Engine) Examine(ctx context.Context, post verdict.Post) *Examination {
	reading, reason := e.judge.Read(ctx, post)
	return &Examination{judge: e.judge, post: post, reading: reading, reason: reason}
}

// Prose is the author's own words, folded.
func (x *Examination) Prose() string { return x.reading.Prose.Text }

// Verdict judges the post against the bank.
func (x *Examination) Verdict() verdict.Verdict { return x.judge.Conclude(x.post, x.reading, x.reason) }
