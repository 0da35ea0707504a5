package endtoend

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

var quiet = slog.New(slog.DiscardHandler)

// forum is an app behind the real middleware. It accepts every post, and answers with its verdict,
// so that a poster's HTTP client can stand in for a scorer.
type forum struct {
	tb     testing.TB
	url    string
	poster *http.Client
	// close waits for the requests that are under way.
	close func()
}

func startForum(tb testing.TB, scorers verdict.Scorer, budget time.Duration) *forum {
	tb.Helper()
	guard, err := middleware.New(middleware.Config{
		Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}, Title: []string{"title"}, Public: true}},
		Budget: budget,
		Scorer: scorers,
		Logger: quiet,
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(guard.Close)
	app := httptest.NewServer(guard.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusCreated)
		if err := json.NewEncoder(w).Encode(middleware.FromContext(r.Context())); err != nil {
			tb.Error(err)
		}
	})))
	tb.Cleanup(app.Close)
	poster := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	tb.Cleanup(poster.CloseIdleConnections)
	return &forum{tb, app.URL + "/posts", poster, app.Close}
}

// Score posts a form. The budget is the middleware's, and a request that fails fails the test.
func (f *forum) Score(_ context.Context, post verdict.Post) verdict.Verdict {
	form := url.Values{"body": {post.Text}, "title": {post.Prompt}}
	response, err := f.poster.Post(f.url, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()))
	if err != nil {
		f.tb.Errorf("a request failed: %v", err)
		return verdict.NotScored("", verdict.Unavailable)
	}
	defer response.Body.Close()
	var v verdict.Verdict
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusCreated || json.Unmarshal(body, &v) != nil || v.Label == "" {
		f.tb.Errorf("a request failed: %s, %q, %v", response.Status, body, err)
		return verdict.NotScored("", verdict.Unavailable)
	}
	return v
}

// withoutDesk hides a client's Report, for checks in which nothing would take the reports.
type withoutDesk struct{ verdict.Scorer }

// forumOn starts a forum that asks the scorers on a server, and keeps no records.
func forumOn(tb testing.TB, natsURL string, budget time.Duration) *forum {
	tb.Helper()
	scorers, err := client.Connect(client.Config{URL: natsURL, Logger: quiet})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(scorers.Close)
	natstest.Eventually(tb, "the gateway has NATS", scorers.Connected)
	return startForum(tb, withoutDesk{scorers}, budget)
}

// startNode runs a scorer in this process.
func startNode(tb testing.TB, s *server.Server, config scorer.NodeConfig) *scorer.Node {
	tb.Helper()
	config.Logger = quiet
	node, err := scorer.StartNode(tb.Context(), natstest.Connect(tb, s), config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(node.Close)
	return node
}
