package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/embedded"
	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

// maxBenchPosts is the size of the sample that is kept of large files.
const maxBenchPosts = 50_000

func init() {
	register("bench", "Send real posts at a set rate, and measure throughput and latency.", &benchCommand{})
}

type benchCommand struct {
	Files    []string      `arg:"" name:"file" help:"Files or folders of posts, as for 'byline score'; - is standard input."`
	Rate     []float64     `help:"Posts a second. Several, separated by commas, are run in turn." default:"100"`
	Duration time.Duration `help:"How long to keep up each rate." default:"10s"`
	Budget   time.Duration `help:"How long a post waits for its verdict." default:"200ms"`
	Public   bool          `help:"Send the posts as public ones, which scorers may pass to their LLM. --llm-url implies it."`
	JSON     bool          `help:"Print a JSON object for each rate."`

	natsFlags
	engineFlags
	llmFlags
}

func (*benchCommand) Help() string {
	return `Posts arrive at random moments, however slow the answers are, and none can be answered from the verdict
cache. With --nats they go to the scorers there, where they compete with real posts. Without it NATS and
a scorer run in this process, and the model and LLM flags apply to that scorer.

Examples:

	byline bench posts.jsonl
	byline bench --nats nats://127.0.0.1:4222 --rate 200,400,800 --duration 30s posts.jsonl`
}

func (c *benchCommand) Validate() error {
	for _, rate := range c.Rate {
		if err := c.load(rate).Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (c *benchCommand) Run(ctx context.Context) error {
	posts, err := c.readPosts()
	if err != nil {
		return err
	}
	scorers, stop, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if err := probeScorers(ctx, scorers); err != nil {
		return err
	}
	if !c.JSON {
		fmt.Println(load.Heading)
	}
	for _, rate := range c.Rate {
		summary := c.load(rate).Run(ctx, scorers, load.Distinct(posts)).Summary()
		if !c.JSON {
			fmt.Println(summary)
		} else if err := json.NewEncoder(os.Stdout).Encode(summary); err != nil {
			return err
		}
		if ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

func (c *benchCommand) load(rate float64) load.Open {
	return load.Open{Rate: rate, Duration: c.Duration, Budget: c.Budget}
}

// readPosts returns a sample in random order, since files are often sorted by source or label.
func (c *benchCommand) readPosts() ([]verdict.Post, error) {
	var posts []verdict.Post
	random, seen := rand.New(rand.NewPCG(1, 1)), 0
	for record, err := range dataset.Read(c.Files...) {
		if _, ok := errors.AsType[*dataset.RowError](err); ok {
			fmt.Fprintln(os.Stderr, "byline: skipping", err)
			continue
		} else if err != nil {
			return nil, err
		}
		post := verdict.Post{Text: record.Text, Prompt: record.Prompt, Public: c.Public || c.LLMURL != ""}
		if seen++; len(posts) < maxBenchPosts {
			posts = append(posts, post)
		} else if i := random.IntN(seen); i < maxBenchPosts {
			posts[i] = post
		}
	}
	if len(posts) == 0 {
		return nil, errors.New("the files hold no posts")
	}
	random.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
	return posts, nil
}

// connect reaches the scorers at --nats, or else starts NATS and one scorer.
func (c *benchCommand) connect(ctx context.Context) (_ *client.Client, stop func(), err error) {
	logger := warnings()
	if c.NATS != "" {
		config := c.natsFlags.config()
		config.Logger = logger
		scorers, err := client.Connect(config)
		return scorers, scorers.Close, err
	}

	var undo []func()
	unwind := func() {
		for _, step := range slices.Backward(undo) {
			step()
		}
	}
	defer func() {
		if err != nil {
			unwind()
		}
	}()
	dir, err := os.MkdirTemp("", "byline-bench-")
	if err != nil {
		return nil, nil, err
	}
	undo = append(undo, func() { _ = os.RemoveAll(dir) })
	server, err := embedded.Start(embedded.Config{DataDir: dir, Logger: logger})
	if err != nil {
		return nil, nil, err
	}
	undo = append(undo, server.Close)
	conn, err := server.Connect()
	if err != nil {
		return nil, nil, err
	}
	undo = append(undo, conn.Close)
	node, err := scorer.StartNode(ctx, conn,
		scorer.NodeConfig{Engine: c.options(), LLM: c.llmFlags.config(), Budget: c.Budget, Logger: logger})
	if err != nil {
		return nil, nil, err
	}
	scorers := client.New(conn)
	undo = append(undo, node.Close, scorers.Close)
	return scorers, unwind, nil
}

// probeScorers saves a run that could only measure how fast nothing answers.
func probeScorers(ctx context.Context, scorers *client.Client) error {
	if !scorers.Connected() {
		return errors.New("cannot connect to NATS: check --nats and its credentials")
	}
	probe, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if v := scorers.Score(probe, verdict.Post{}); v.Reason == verdict.Unavailable || v.Reason == verdict.Timeout {
		return cmp.Or(ctx.Err(), errors.New("no scorer answers: start one with 'byline scorer --nats URL'"))
	}
	return nil
}
