//go:build speed

package endtoend

import (
	"context"
	"testing"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/encoder"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/tokenize"
	"github.com/byline-gateway/byline/verdict"
)

// peer does the work of a detector that is built on another encoder. It has all that makes Byline's
// own encoder fast: the fused graph, a worker for each core, no padding. It is spared a head, a
// bank and a cache, so its verdict means nothing.
type peer struct {
	encoder   *encoder.Encoder
	tokenizer *tokenize.Tokenizer
	// texts is 2 for a Siamese detector that encodes Text B each time. Text B is taken to be only as
	// long as the post, and to cost nothing to write.
	texts int
	// whole reads a post in as few sequences as the encoder's 512 positions allow, not by windows.
	whole bool
}

func openPeer(t *testing.T, name string, quantised bool, tokenizer *tokenize.Tokenizer) peer {
	t.Helper()
	model, _, err := bert.FromHub(t.Context(), name, 0)
	if err != nil {
		t.Fatal(err)
	}
	if quantised {
		model = model.Quantised()
	}
	e, err := encoder.Open(model, encoder.Options{Device: encoder.CPU})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return peer{encoder: e, tokenizer: tokenizer, texts: 1}
}

// bylineTokenizer serves the peers too, so that all read the same tokens. They have its vocabulary,
// that of uncased BERT.
func bylineTokenizer(t *testing.T) *tokenize.Tokenizer {
	t.Helper()
	b, err := bundle.Load(*speedModel)
	if err != nil {
		t.Fatal(err)
	}
	tokenizer, err := tokenize.New(b.Tokenizer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tokenizer.Close)
	return tokenizer
}

func (p peer) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	sequences := windowTokens(p.tokenizer, post)
	if p.whole {
		sequences = joinWindows(sequences)
	}
	count := p.texts * len(sequences)
	outputs, err := p.encoder.Encode(ctx, count, func(i int) []int32 { return sequences[i%len(sequences)] })
	if err != nil || len(outputs) < count {
		return verdict.NotScored(post.ID, verdict.Unavailable)
	}
	return verdict.Verdict{ID: post.ID, Label: verdict.Human, Reference: verdict.Bank}
}

// windowTokens is what Byline's encoder reads of a post when the screen is off.
func windowTokens(tokenizer *tokenize.Tokenizer, post verdict.Post) (windows [][]int32) {
	p := prose.Extract(post.Text, post.Markup)
	for _, w := range judge.Cut(p) {
		windows = append(windows, tokenizer.Encode(p.Slice(w.From, w.To), judge.MaxTokens))
	}
	return windows
}

// joinWindows drops the end and start tokens between the windows that it joins.
func joinWindows(windows [][]int32) [][]int32 {
	const positions = 512
	joined := [][]int32{windows[0]}
	for _, w := range windows[1:] {
		if last := &joined[len(joined)-1]; len(*last)+len(w)-2 <= positions {
			*last = append((*last)[:len(*last)-1], w[1:]...)
		} else {
			joined = append(joined, w)
		}
	}
	return joined
}

func countTokens(tokenizer *tokenize.Tokenizer, posts []verdict.Post) (count int) {
	for _, post := range posts {
		for _, window := range windowTokens(tokenizer, post) {
			count += len(window)
		}
	}
	return count
}
