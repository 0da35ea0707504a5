// Package judge is the model's arithmetic: it cuts prose into windows, screens and encodes them,
// and turns their distances into a verdict. Serving, calibration and evaluation all go through it.
package judge

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/encoder"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/tokenize"
)

// MaxTokens is the most tokens of a window that the encoder reads. Ordinary prose has about 65.
const MaxTokens = 256

// Neighbours is the number of nearest references that a distance is the mean over.
const Neighbours = 16

// Window is the words [From, To) of some prose, and what is known about them.
type Window struct {
	From, To int
	// Screen is the screen's score.
	Screen float64
	// Output is empty until the window is encoded.
	encoder.Output
}

// Encoded reports whether the encoder has read the window.
func (w *Window) Encoded() bool { return w.Nearest != nil }

// Distance is the mean L2 distance of an encoded window to its nearest references.
func (w *Window) Distance() float64 {
	var sum float32
	for _, d := range w.Nearest {
		sum += d
	}
	return float64(sum) / float64(len(w.Nearest))
}

// Reading is one text's windows.
type Reading struct {
	Prose   prose.Prose
	Windows []Window
	// Unfinished means that the deadline came before the last window was encoded.
	Unfinished bool
}

// Judge is a loaded model. It is safe for concurrent use.
type Judge struct {
	Bundle  *bundle.Bundle
	Encoder *encoder.Encoder
	// NoScreen sends every window to the encoder. Set it before the first call.
	NoScreen  bool
	tokenizer *tokenize.Tokenizer
}

// Open starts the bundle's encoder. It sets the options' bank itself.
func Open(b *bundle.Bundle, options encoder.Options) (*Judge, error) {
	tokenizer, err := tokenize.New(b.Tokenizer)
	if err != nil {
		return nil, err
	}
	options.Bank, options.Neighbours = b.Bank, min(Neighbours, b.Bank.Shape[0])
	e, err := encoder.Open(b.Encoder, options)
	if err != nil {
		tokenizer.Close()
		return nil, err
	}
	return &Judge{Bundle: b, Encoder: e, tokenizer: tokenizer}, nil
}

// Close frees the encoder and the tokenizer.
func (j *Judge) Close() {
	j.Encoder.Close()
	j.tokenizer.Close()
}

// Screen cuts prose into windows and gives each the screen's score.
func (j *Judge) Screen(p prose.Prose) *Reading {
	r := j.screenWindows(p, Cut(p))
	leansToMachine := func(w Window) bool { return w.Screen > 0 }
	if j.Bundle.CutsAtPassage && len(p.Words) >= 2*WindowWords && slices.ContainsFunc(r.Windows, leansToMachine) {
		return j.screenWindows(p, cutAtPassage(p, j.Bundle.Screen))
	}
	return r
}

func (j *Judge) screenWindows(p prose.Prose, windows []Window) *Reading {
	for i, w := range windows {
		windows[i].Screen = j.Bundle.Screen.Score(p.Slice(w.From, w.To))
	}
	return &Reading{Prose: p, Windows: windows}
}

// Tokens is what the encoder reads of a window.
func (j *Judge) Tokens(r *Reading, window int) []int32 {
	w := &r.Windows[window]
	return j.tokenizer.Encode(r.Prose.Slice(w.From, w.To), min(MaxTokens, j.Bundle.Encoder.Config.Positions))
}

// EveryWindow is the threshold at which the screen clears nothing. It is finite, so that JSON can hold it.
const EveryWindow = -math.MaxFloat32

// Pending lists the windows that the screen does not clear at this threshold, the most suspicious
// first. Neighbours count towards suspicion, so that a deadline leaves whole passages encoded.
func (r *Reading) Pending(threshold float64) []int {
	const reach = 3
	var pending []int
	suspicion := make([]float64, len(r.Windows))
	for i := range r.Windows {
		if r.Windows[i].Screen < threshold {
			continue
		}
		pending = append(pending, i)
		for _, near := range r.Windows[max(0, i-reach):min(len(r.Windows), i+reach+1)] {
			suspicion[i] += near.Screen + r.Windows[i].Screen/reach
		}
	}
	slices.SortStableFunc(pending, func(a, b int) int { return cmp.Compare(suspicion[b], suspicion[a]) })
	return pending
}

// Encode reads the given windows, in order, until ctx ends.
func (j *Judge) Encode(ctx context.Context, r *Reading, windows []int) error {
	if len(windows) == 0 {
		return nil
	}
	outputs, err := j.Encoder.Encode(ctx, len(windows), func(i int) []int32 { return j.Tokens(r, windows[i]) })
	for i, output := range outputs {
		r.Windows[windows[i]].Output = output
	}
	r.Unfinished = len(outputs) < len(windows)
	return err
}
