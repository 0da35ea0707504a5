package scorer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/byline-gateway/byline/cache"
	"github.com/byline-gateway/byline/generator"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

const (
	// The recent cache is written before the forum has accepted a post, so it is short-lived and never
	// on disk. It has all that is derived from a post's text, grouped by the text's digest.
	recentBucket = "byline_recent"
	recentTTL    = 10 * time.Minute
	// The lasting cache has the Text B of titles that accepted posts were sent with.
	lastingBucket = "byline_textb"
	lastingTTL    = 7 * 24 * time.Hour

	// cacheFormat is part of every key, so that releases that store different things never meet.
	cacheFormat = "1"
)

// PipelineConfig says what a [Pipeline] adds to its engine. The zero value adds a cache in memory.
type PipelineConfig struct {
	// LLM writes Text B. Default: none, and posts are judged against the bank alone.
	LLM generator.Config
	// JetStream shares the caches, and brings appeals and erasures. Default: none of these.
	JetStream jetstream.JetStream
	// Logger gets warnings, which never hold text. Default: [slog.Default].
	Logger *slog.Logger
}

// Pipeline is an [Engine] with a verdict cache, Text B and appeals. It starts no work that outlasts
// a call: a verdict that more time could change is provisional. It is safe for concurrent use.
type Pipeline struct {
	engine          *Engine
	config          PipelineConfig
	generator       *generator.Generator // Nil without an LLM.
	recent, lasting *cache.Cache
	appeals         *cache.KeySet // Nil without JetStream, as is erasures.
	erasures        *nats.Subscription
	warnings        rate.Sometimes
}

// NewPipeline wraps an engine, which stays the caller's to close. NATS and the LLM need not be up.
func NewPipeline(ctx context.Context, engine *Engine, config PipelineConfig) (*Pipeline, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	p := &Pipeline{engine: engine, config: config, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	js := config.JetStream
	if config.LLM.URL != "" {
		var err error
		if p.generator, err = generator.New(config.LLM); err != nil {
			return nil, err
		}
		p.lasting = cache.New(ctx, cache.Config{
			JetStream: js, Bucket: lastingBucket, TTL: lastingTTL, OnDisk: true, Logger: config.Logger,
		})
	}
	p.recent = cache.New(ctx, cache.Config{JetStream: js, Bucket: recentBucket, TTL: recentTTL, Logger: config.Logger})
	if js == nil {
		return p, nil
	}
	var err error
	if p.erasures, err = js.Conn().Subscribe(wire.ForgetSubject, p.forget); err != nil {
		p.Close()
		return nil, fmt.Errorf("subscribing to %s: %w", wire.ForgetSubject, err)
	}
	p.appeals = cache.WatchKeys(ctx, js, wire.AppealsBucket, config.Logger)
	return p, nil
}

func (p *Pipeline) forget(message *nats.Msg) {
	if err := p.recent.Forget(context.Background(), string(message.Data)); err != nil {
		p.warn("an erased text's shared cache entries are left to expire", err)
	}
}

// warn is rate-limited, because a fault that strikes one post strikes them all.
func (p *Pipeline) warn(message string, err error) {
	p.warnings.Do(func() { p.config.Logger.Warn(message, "error", err) })
}

// Close ends the pipeline's background work.
func (p *Pipeline) Close() {
	if p.erasures != nil {
		_ = p.erasures.Unsubscribe() // It fails only if the connection has closed, which ends it too.
		p.appeals.Close()
	}
	if p.generator != nil {
		p.generator.Close()
		p.lasting.Close()
	}
	p.recent.Close()
}

// Score judges a post by the deadline of ctx. It waits for the LLM only if the time left allows.
func (p *Pipeline) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	if len(post.Text) > verdict.MaxTextBytes {
		return p.engine.Score(ctx, post)
	}
	digest := verdict.Digest(post.Text)
	if p.appealed(digest) {
		return p.upheld(post)
	}
	key := p.verdictKey(digest, post)
	var v verdict.Verdict
	stored, hit := p.recent.Get(key)
	if hit {
		v, hit = decodeVerdict(stored)
	}
	if telemetry.CacheLookup(ctx, "verdict", hit); hit {
		v.ID = post.ID
		return v
	}
	v, explanation := p.judge(ctx, post, digest)
	// The screen is cheaper than the cache, and an LLM that failed deserves another try.
	if v.Final() && v.Label != verdict.Unscored && v.Reference != verdict.Screen && !explanation.failed {
		p.remember(key, v, post.Public)
	}
	return v
}

// Explain is [Pipeline.Score] without the verdict cache, and says how Text B came about. A pipeline
// that shares its caches keeps no text, so only one without JetStream shows the prompt and Text B.
func (p *Pipeline) Explain(ctx context.Context, post verdict.Post) (verdict.Verdict, Explanation) {
	digest := verdict.Digest(post.Text)
	if p.appealed(digest) {
		return p.upheld(post), Explanation{Note: "a moderator called this text human"}
	}
	return p.judge(ctx, post, digest)
}

func (p *Pipeline) appealed(digest string) bool { return p.appeals != nil && p.appeals.Has(digest) }

// upheld is the verdict on a text that a moderator called human.
func (p *Pipeline) upheld(post verdict.Post) verdict.Verdict {
	words := len(prose.Extract(post.Text, post.Markup).Words)
	return verdict.Verdict{ID: post.ID, Label: verdict.Human, Words: words, Model: p.engine.Model()}
}

// verdictKey covers all that a verdict depends on. That includes the exact bytes, for its spans.
func (p *Pipeline) verdictKey(digest string, post verdict.Post) cache.Key {
	textB := ""
	if p.generator != nil && post.Public {
		textB = p.config.LLM.Model + "\x00" + post.Prompt
	}
	rates := post.Rates.OrDefault()
	return cache.NewKey(digest, "verdict", cacheFormat, p.engine.Model(), strconv.FormatBool(p.engine.judge.NoScreen),
		strconv.FormatFloat(rates.Suspect, 'b', -1, 64), strconv.FormatFloat(rates.Machine, 'b', -1, 64),
		string(post.Markup), textB, post.Text)
}

func (p *Pipeline) remember(key cache.Key, v verdict.Verdict, public bool) {
	if v.ID = ""; v.Reference == verdict.Generated {
		v.Reference = verdict.Cache
	}
	switch stored, err := json.Marshal(v); {
	case err != nil:
		p.warn("a verdict was not cached", err)
	case public:
		p.recent.Put(key, stored)
	default:
		p.recent.PutLocal(key, stored)
	}
}

func decodeVerdict(stored []byte) (verdict.Verdict, bool) {
	var v verdict.Verdict
	err := json.Unmarshal(stored, &v)
	return v, err == nil
}
