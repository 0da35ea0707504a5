package scorer

import (
	"cmp"
	"context"

	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// textBWindows is how much of a Text B is read.
const textBWindows = 4

// TextB is an LLM's answer to a prompt, as a reference.
type TextB struct {
	// Embedding is the mean of its windows'.
	Embedding []float32
	// Distance is its windows' mean distance to the bank.
	Distance float64
	// Near says that it reads like an LLM's text. A poster can steer what the LLM writes, so any
	// other Text B is ignored.
	Near bool
}

// TextB embeds an LLM's answer. One that is too short or not English is not near.
func (e *Engine) TextB(ctx context.Context, text string) (TextB, error) {
	p := prose.Extract(text[:min(len(text), verdict.MaxTextBytes)], verdict.Markdown)
	if len(p.Words) < prose.MinWords || !p.English() {
		return TextB{}, nil
	}
	r := &judge.Reading{Prose: p, Windows: judge.Cut(p)}
	r.Windows = r.Windows[:min(len(r.Windows), textBWindows)]
	if err := e.judge.Encode(ctx, r, r.Pending(judge.EveryWindow)); err != nil || r.Unfinished {
		return TextB{}, cmp.Or(err, ctx.Err())
	}
	b := TextB{Embedding: r.Embedding(), Distance: r.Distance()}
	b.Near = b.Distance <= e.judge.Bundle.Calibration.Near
	return b, nil
}

// With judges the post against the bank joined by a Text B, and names that as the verdict's
// reference. If the Text B is not near the bank, the verdict is the bank's alone.
func (x *Examination) With(b TextB, kind verdict.Reference) verdict.Verdict {
	if !b.Near {
		return x.Verdict()
	}
	v := x.judge.Conclude(x.post, x.reading.With(b.Embedding), x.reason)
	if v.Reference == verdict.Bank {
		v.Reference = kind
	}
	return v
}
