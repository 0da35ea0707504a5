package scorer

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/byline-gateway/byline/cache"
	"github.com/byline-gateway/byline/generator"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/verdict"
)

const (
	// unhurried is more time than any poster is kept waiting. A request that has it is a later look
	// at an accepted post, or a batch.
	unhurried = 15 * time.Second
	// replyReserve, and a tenth of the time left, is kept back from the LLM for the verdict's way home.
	replyReserve = 10 * time.Millisecond
	// titleGroup holds the Text B of prompts that come with a post, and so owe nothing to its text.
	titleGroup = "prompt"
)

var errNoTime = errors.New("too little time was left for the LLM")

// Explanation says what a post was compared with.
type Explanation struct {
	// BankDistance is the verdict's distance without Text B.
	BankDistance float64 `json:"bank_distance"`
	// Result is Text B with its prompt.
	generator.Result
	// PostToTextB is the distance between the post's mean embedding and that of Text B.
	PostToTextB float64 `json:"post_to_text_b,omitempty"`
	// TextBToBank is how far Text B lies from the bank.
	TextBToBank float64 `json:"text_b_to_bank,omitempty"`
	// Note says why no Text B was used, if none was.
	Note string `json:"note,omitempty"`

	failed bool // The LLM gave no reply.
}

// storedTextB is a cached Text B. One that is of no use is cached too, so as not to be asked for again.
type storedTextB struct {
	Embedding []float32 `json:"embedding,omitempty"`
	Distance  float64   `json:"distance"`
	// Unused says why it is of no use.
	Unused string `json:"unused,omitempty"`
	// Result is left out if the cache is shared.
	Result generator.Result `json:"result,omitzero"`
}

// judge gives the verdict against the bank, joined by the post's Text B if that can be had in time.
func (p *Pipeline) judge(ctx context.Context, post verdict.Post, digest string) (verdict.Verdict, Explanation) {
	x := p.engine.Examine(ctx, post)
	v := x.Verdict()
	e := Explanation{BankDistance: v.Distance}
	switch {
	case v.Label == verdict.Unscored:
		e.Note = "the post was not scored"
	case v.Reference == verdict.Screen:
		e.Note = "the screen cleared the post"
	case p.generator == nil:
		e.Note = "no LLM is configured"
	case !post.Public:
		e.Note = "the post is private"
	}
	if e.Note != "" {
		return v, e
	}
	deadline, limited := ctx.Deadline()
	hurried := limited && time.Until(deadline) < unhurried
	b, kind, err := p.textB(ctx, x, digest, hurried)
	if err != nil {
		if !errors.Is(err, errNoTime) && ctx.Err() == nil {
			p.warn("no Text B; judging against the bank alone", err)
		}
		// If the LLM had time enough and failed, the bank's verdict is final: nobody waits for it to recover.
		v.Provisional = v.Provisional || hurried || errors.Is(ctx.Err(), context.Canceled)
		e.Note, e.failed = err.Error(), true
		return v, e
	}
	e.Result, e.TextBToBank, e.Note = b.Result, b.Distance, b.Unused
	if own := x.reading.Embedding(); len(own) == len(b.Embedding) {
		e.PostToTextB = float64(judge.L2(own, b.Embedding))
	}
	return x.With(TextB{Embedding: b.Embedding, Distance: b.Distance, Near: b.Unused == ""}, kind), e
}

// textB finds or makes the Text B for a post. Its key is the very text that the LLM is given, so a
// poster cannot plant a Text B under anyone else's prompt.
func (p *Pipeline) textB(ctx context.Context, x *Examination, digest string, hurried bool) (storedTextB, verdict.Reference, error) {
	group, input, write, calls := titleGroup, generator.CleanPrompt(x.post.Prompt), p.generator.Answer, 1
	if input == "" {
		group, input, write, calls = digest, x.Prose(), p.generator.Invert, 2
	}
	key := cache.NewKey(group, "textb", cacheFormat, p.engine.Model(), p.config.LLM.Model, input)
	stored, lasts := p.lasting.Get(key)
	hit := lasts
	if !hit {
		stored, hit = p.recent.Get(key)
	}
	telemetry.CacheLookup(ctx, "textb", hit)

	var b storedTextB
	kind := verdict.Cache
	if !hit {
		ctx, cancel := withReserve(ctx)
		defer cancel()
		if deadline, _ := ctx.Deadline(); hurried && time.Until(deadline) < time.Duration(calls)*p.generator.Latency() {
			return b, kind, errNoTime
		}
		ctx, done := telemetry.Stage(ctx, "generate")
		defer done()
		var err error
		stored, err = p.recent.Do(ctx, key, func(ctx context.Context) ([]byte, error) {
			kind = verdict.Generated
			result, err := write(ctx, input)
			return p.embed(ctx, result, err)
		})
		if err != nil {
			return b, kind, err
		}
	}
	if !hurried && !lasts && group == titleGroup {
		p.lasting.Put(key, stored)
	}
	err := json.Unmarshal(stored, &b)
	return b, kind, err
}

// withReserve ends before ctx does, so that the verdict is in time even if the LLM is not.
func withReserve(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-replyReserve-time.Until(deadline)/10))
}

// embed turns what the generator returned into a cache entry.
func (p *Pipeline) embed(ctx context.Context, result generator.Result, failure error) ([]byte, error) {
	var stored storedTextB
	if p.config.JetStream == nil {
		stored.Result = result
	}
	switch {
	case errors.Is(failure, generator.ErrUnusable):
		stored.Unused = failure.Error()
	case failure != nil:
		return nil, failure
	default:
		b, err := p.engine.TextB(ctx, result.Text)
		if err != nil {
			return nil, err
		}
		if stored.Embedding, stored.Distance = b.Embedding, b.Distance; !b.Near {
			stored.Unused = "Text B does not lie near the bank"
		}
	}
	return json.Marshal(stored)
}
