// Package generator gets Text B from an LLM: the answer that a machine gives to the prompt behind a
// post. Where the prompt is unknown, it is first inverted from the post.
package generator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/byline-gateway/byline/internal/prose"
)

var (
	// ErrUnusable means that the LLM refused, said too little, or repeated what it was given. Asking
	// again is unlikely to help.
	ErrUnusable = errors.New("the LLM's reply is unusable")
	// ErrPaused means that no call was made, because the LLM has been failing, has asked for a pause,
	// or has used up the day's tokens.
	ErrPaused = errors.New("calls to the LLM are paused")
)

// maxPromptBytes is how much of a title or question the LLM is given.
const maxPromptBytes = 1500

// Generator calls one LLM. It is safe for concurrent use.
type Generator struct{ llm *llm }

// Result is Text B and how it came about.
type Result struct {
	// Prompt is what the LLM was asked.
	Prompt string `json:"prompt,omitempty"`
	// Signals guided the inversion. They are empty if the prompt was known.
	Signals Signals `json:"signals,omitzero"`
	// Text is Text B.
	Text string `json:"text,omitempty"`
}

// New checks the configuration. It opens no connection.
func New(config Config) (*Generator, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	return &Generator{llm: newLLM(config.orDefault())}, nil
}

// Answer gives the LLM the prompt alone, in one call. Its errors include [ErrUnusable] and [ErrPaused].
func (g *Generator) Answer(ctx context.Context, prompt string) (Result, error) {
	result := Result{Prompt: CleanPrompt(prompt)}
	text, err := g.llm.complete(ctx, result.Prompt, g.llm.config.MaxTokens)
	switch {
	case err != nil:
		return result, err
	case len(strings.Fields(text)) < prose.MinWords:
		return result, fmt.Errorf("%w: it has under %d words", ErrUnusable, prose.MinWords)
	case copies(text, result.Prompt):
		return result, fmt.Errorf("%w: it repeats the prompt", ErrUnusable)
	}
	result.Text = text
	return result, nil
}

// Invert asks the LLM which prompt lies behind a post, and then for its answer to that prompt: two
// calls. Its errors are those of [Generator.Answer].
func (g *Generator) Invert(ctx context.Context, post string) (Result, error) {
	excerpt := firstWords(CleanPrompt(post), excerptWords)
	signals := signalsOf(excerpt)
	reply, err := g.llm.complete(ctx, signals.request(excerpt), invertedTokens)
	if err != nil {
		return Result{Signals: signals}, err
	}
	prompt := promptIn(reply)
	if prompt == "" {
		return Result{Signals: signals}, fmt.Errorf("%w: it holds no prompt", ErrUnusable)
	}
	result, err := g.Answer(ctx, prompt)
	result.Signals = signals
	if err == nil && copies(result.Text, excerpt) { // A post is no evidence against itself.
		result.Text, err = "", fmt.Errorf("%w: it repeats the post", ErrUnusable)
	}
	return result, err
}

// Latency is how long a call has lately taken, with the wait for its turn.
func (g *Generator) Latency() time.Duration { return g.llm.latency.estimate() }

// Close drops idle connections.
func (g *Generator) Close() { g.llm.http.CloseIdleConnections() }

// CleanPrompt returns a prompt as the LLM gets it: on one line, cut to length, and without the
// brackets and bars of which chat templates make their control tokens.
func CleanPrompt(prompt string) string {
	prompt = strings.ToValidUTF8(prompt[:min(len(prompt), maxPromptBytes)], "")
	return strings.Join(strings.FieldsFunc(prompt, func(r rune) bool {
		return r <= ' ' || strings.ContainsRune("<>[]|｜", r)
	}), " ")
}

func firstWords(text string, n int) string {
	words := strings.Fields(text)
	return strings.Join(words[:min(n, len(words))], " ")
}
