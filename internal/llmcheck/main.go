// Command llmcheck runs the whole pipeline against a real LLM, and measures what Text B adds to the
// bank. It needs llama.cpp's llama-server and llama-quantize on the PATH. See `make check-llm`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/byline-gateway/byline/generator"
	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

const (
	truePromptPosts = 2000
	invertedPosts   = 200
	// textBTokens is about one window, and keeps the run to minutes on one core.
	textBTokens = 96
)

var (
	data  = flag.String("data", "", "labelled texts with prompts and groups")
	dir   = flag.String("dir", "build/llm-check", "folder for the LLM and its replies")
	model = flag.String("model", "", "model bundle (default: the one in the binary)")
	page  = flag.String("page", "", "Markdown file whose table is replaced")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "llmcheck:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	posts, err := choosePosts(*data, truePromptPosts)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(*dir, "replies"), 0o750); err != nil {
		return err
	}
	llm := &recorder{ctx: ctx, dir: *dir}
	defer llm.close()
	server := httptest.NewServer(llm)
	defer server.Close()
	config := generator.Config{URL: server.URL + "/v1", MaxTokens: textBTokens, Timeout: time.Hour}
	if err := record(ctx, config, posts[:invertedPosts]); err != nil {
		return err
	}
	llm.close()
	llm.take()

	engine, err := scorer.Open(scorer.Options{Model: *model, Workers: 1})
	if err != nil {
		return err
	}
	defer engine.Close()
	bank, truePrompt, err := withTruePrompts(ctx, engine, posts)
	if err != nil {
		return err
	}
	inverted, err := withInvertedPrompts(ctx, engine, config, llm, posts[:invertedPosts])
	if err != nil {
		return err
	}
	rows := []row{
		{"Bank alone", bank, nil},
		{"True prompt's Text B", truePrompt, bank},
		{"Bank alone", bank[:invertedPosts], nil},
		{"Inverted prompt's Text B", inverted, bank[:invertedPosts]},
	}
	return errors.Join(publish(table(engine.Model(), rows), *page), rows[1].check(), rows[3].check())
}

// record has the LLM answer for every post, since another model's screen will clear other ones.
func record(ctx context.Context, config generator.Config, posts []post) error {
	g, err := generator.New(config)
	if err != nil {
		return err
	}
	defer g.Close()
	for i, p := range posts {
		if _, err := g.Invert(ctx, prose.Extract(p.Text, verdict.Markdown).Text); err != nil && !errors.Is(err, generator.ErrUnusable) {
			return err
		}
		fmt.Fprintf(os.Stderr, "\rthe LLM has answered for %d of %d posts", i+1, len(posts))
	}
	fmt.Fprintln(os.Stderr)
	return nil
}

// withTruePrompts takes Text B from the data. Its time is that of a post whose Text B is cached, and
// its calls are those of a cache that starts empty.
func withTruePrompts(ctx context.Context, engine *scorer.Engine, posts []post) (bank, joined []outcome, err error) {
	asked := map[string]bool{}
	for _, p := range posts {
		began := time.Now()
		x := engine.Examine(ctx, verdict.Post{Text: p.Text})
		o := outcome{machine: p.Label == dataset.Machine, verdict: x.Verdict(), took: time.Since(began)}
		if bank = append(bank, o); o.verdict.Reference == verdict.Bank {
			b, err := engine.TextB(ctx, p.textB)
			if err != nil {
				return nil, nil, err
			}
			began = time.Now()
			o.verdict = x.With(b, verdict.Cache)
			if o.took += time.Since(began); !asked[p.Group] {
				asked[p.Group], o.calls = true, 1
			}
		}
		joined = append(joined, o)
	}
	return bank, joined, ctx.Err()
}

func withInvertedPrompts(ctx context.Context, engine *scorer.Engine, config generator.Config, llm *recorder, posts []post) ([]outcome, error) {
	pipeline, err := scorer.NewPipeline(ctx, engine, scorer.PipelineConfig{LLM: config})
	if err != nil {
		return nil, err
	}
	defer pipeline.Close()
	var outcomes []outcome
	for _, p := range posts {
		began := time.Now()
		v := pipeline.Score(ctx, verdict.Post{Text: p.Text, Public: true})
		calls, llmTime := llm.take()
		outcomes = append(outcomes, outcome{p.Label == dataset.Machine, v, time.Since(began) + llmTime, calls})
	}
	return outcomes, ctx.Err()
}
