// Package middleware tells an Echo or net/http app whether a post was written by an AI, before the
// post is saved. It is pure Go, and holds no model: scorers answer it over NATS.
//
//	guard, err := middleware.New(middleware.Config{
//		Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}, Public: true}},
//	})
//	if err != nil { log.Fatal(err) }
//	e.Use(guard.Echo)
//
// The handler gets the body untouched, and reads the verdict with [Verdict] or [FromContext].
package middleware

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/forum"
	"github.com/byline-gateway/byline/internal/payload"
	"github.com/byline-gateway/byline/verdict"
)

const (
	// The caps on uploads that wait on disk: one, and all together.
	maxUpload = 1 << 30
	maxSpool  = 2 << 30
	// secondLook is how long a post that would be refused waits to hear that it is exempt after all.
	secondLook = 2 * time.Second
)

// Guard is the middleware. It is safe for concurrent use.
type Guard struct {
	policy atomic.Pointer[policy]
	scorer verdict.Scorer
	// client is the scorer, if the guard made the connection.
	client  *client.Client
	spool   payload.Spool
	monitor *monitor

	// work holds a token for each post that is being followed up after its request.
	work      chan struct{}
	closeOnce sync.Once
}

// New returns a guard. Its error lists every fault in config. It does not wait for NATS: until
// scorers answer, posts are unscored.
func New(config Config) (*Guard, error) {
	policy, err := compile(config)
	if err != nil {
		return nil, err
	}
	logger := cmp.Or(config.Logger, slog.Default())
	g := &Guard{
		scorer:  config.Scorer,
		spool:   payload.Spool{MaxUpload: maxUpload, MaxTotal: maxSpool},
		monitor: newMonitor(logger),
		work:    make(chan struct{}, maxFollowUps),
	}
	if g.scorer == nil {
		config.NATS.URL = cmp.Or(config.NATS.URL, os.Getenv("BYLINE_NATS"))
		config.NATS.Logger = cmp.Or(config.NATS.Logger, logger)
		if g.client, err = client.Connect(config.NATS); err != nil {
			return nil, err
		}
		g.scorer = g.client
	}
	g.policy.Store(policy)
	return g, nil
}

// Reload applies config to the requests that come from now on, apart from its Scorer, NATS and
// Logger. If config is faulty, nothing changes.
func (g *Guard) Reload(config Config) error {
	policy, err := compile(config)
	if err == nil {
		g.policy.Store(policy)
	}
	return err
}

// Close reports the posts that have been saved, and closes the guard's own NATS connection. Call
// it once the server has stopped.
func (g *Guard) Close() {
	g.closeOnce.Do(func() {
		for range cap(g.work) {
			g.work <- struct{}{}
		}
		if g.client != nil {
			g.client.Close()
		}
	})
}

// Echo is the guard as an [echo.MiddlewareFunc].
func (g *Guard) Echo(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		p := g.enter(c.Request(), routedPath(c))
		if p == nil {
			return next(c)
		}
		// The guard writes through Echo's response, so that outer middleware sees a refusal, and
		// listens below it, so that handlers keep the response that they know.
		response := c.Response()
		recorder := &forum.Recorder{ResponseWriter: response.Writer}
		response.Writer = recorder
		defer func() { response.Writer = recorder.ResponseWriter }()
		g.serve(p, exchange{w: response, r: c.Request(), recorder: recorder, echo: c, app: c.Echo()}, func(r *http.Request) {
			c.SetRequest(r)
			if err = next(c); err == nil {
				recorder.Done()
			}
		})
		return err
	}
}

// routedPath returns the path's segments as Echo has matched them, if a parameter is not one segment
// of the URL: Echo lets it be empty, and lets the last one take in slashes.
func routedPath(c echo.Context) []string {
	odd := func(value string) bool { return value == "" || strings.Contains(value, "/") }
	if !slices.ContainsFunc(c.ParamValues(), odd) || strings.Contains(c.Path(), "*") {
		return nil
	}
	segments := strings.Split(strings.Trim(c.Path(), "/"), "/")
	for i, segment := range segments {
		if name, ok := strings.CutPrefix(segment, ":"); ok {
			segments[i] = c.Param(name)
		}
	}
	return segments
}

// Handler is the guard as net/http middleware.
func (g *Guard) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := g.enter(r, nil)
		if p == nil {
			next.ServeHTTP(w, r)
			return
		}
		recorder := &forum.Recorder{ResponseWriter: w}
		g.serve(p, exchange{w: recorder, r: r, recorder: recorder, app: next}, func(r *http.Request) {
			next.ServeHTTP(recorder, r)
			recorder.Done()
		})
	})
}

// enter is all that happens to a request that is not guarded.
func (g *Guard) enter(r *http.Request, routed []string) *post {
	dropForged(r.Header)
	return g.policy.Load().post(r, routed)
}

// exchange is a request and its surroundings, which last only until it is answered.
type exchange struct {
	w        http.ResponseWriter
	r        *http.Request
	recorder *forum.Recorder
	echo     echo.Context
	app      http.Handler
}

func (g *Guard) serve(p *post, x exchange, next func(*http.Request)) {
	p.payload = payload.Read(x.r, p.watched()...)
	defer p.payload.Finish()
	isPost := p.extract()
	if p.payload.Pending() && p.needsRest(isPost) {
		g.monitor.spoolFailed(p.payload.Hold(&g.spool, p.policy.SpoolDir))
		isPost = p.extract()
	}
	if !p.payload.Pending() {
		dropForged(x.r.Trailer)
	}

	ctx, notes := x.r.Context(), &note{}
	if isPost {
		var end func(status int)
		ctx, end = g.monitor.span(x.r, p.match.Path)
		defer func() { end(x.recorder.Response.Status) }()
	}
	r := x.r.WithContext(context.WithValue(ctx, noteKey{}, notes))
	r.Body = p.payload.Body
	// The server removes the files of a parsed form only from the request that it made itself.
	defer func() {
		if r.MultipartForm != nil && x.r.MultipartForm == nil {
			_ = r.MultipartForm.RemoveAll()
		}
	}()

	result := passed
	switch {
	case !isPost:
	case !g.admit(p, x):
		result = skippedTrusted
	case p.match.Mode != Observe:
		if notes.verdict, result = g.check(ctx, p, x); result.refuses() {
			return
		}
	}
	if notes.verdict.Label != "" {
		annotate(r.Header, notes.verdict)
	}
	if result.skips() {
		g.monitor.count(ctx, result, "")
	} else if isPost || p.payload.Pending() {
		x.recorder.KeepBody = p.payload.Pending() || p.verdicts == nil || p.due()
		// The app's answer must be readable. That goes for every post, or it would give the verdict away.
		r.Header.Del("Accept-Encoding")
		// A proxy panics if the poster leaves while the answer is on its way, by when the post is saved.
		defer g.settle(ctx, p, x, notes)
	}
	next(r)
}

func (g *Guard) admit(p *post, x exchange) bool {
	p.id = cmp.Or(p.id, newCode())
	view := *x.r
	view.Body = http.NoBody
	return p.admit(Request{Request: &view, Echo: x.echo, post: p}, x.app)
}

// check judges a post that is waiting, and answers the poster if it cannot go on.
func (g *Guard) check(ctx context.Context, p *post, x exchange) (verdict.Verdict, outcome) {
	p.inquire()
	worst, skipped := g.judge(ctx, p)
	if skipped != "" {
		return worst, skipped
	}
	result, reason := p.decide(worst)
	if result.refuses() {
		if skipped := p.exemptWithin(secondLook); skipped != "" {
			return verdict.Verdict{}, skipped
		}
		p.refuse(x.w, x.r, worst, reason)
	}
	g.monitor.count(ctx, result, reason)
	if result == blocked {
		p.payload.Finish()
		g.followUp(ctx, func(ctx context.Context) { g.reportBlocked(ctx, p, worst) })
	}
	return worst, result
}
