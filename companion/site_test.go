package companion_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

const machine = middlewaretest.Machine

var quiet = slog.New(slog.DiscardHandler)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// site is a companion with a small app in front of it.
type site struct {
	*companion.Companion
	t     *testing.T
	dir   string
	store *store.Store
	guard *middleware.Guard
	token chan string

	mu     sync.Mutex
	events []verdict.Event
}

func start(t *testing.T, config companion.Config, mode middleware.Mode) *site {
	t.Helper()
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	s := &site{t: t, dir: config.DataDir, token: make(chan string, 1)}
	config.Admin, config.Logger, config.FirstToken = "127.0.0.1:0", quiet, func(secret string) { s.token <- secret }
	var err error
	s.Companion, err = companion.Start(t.Context(), config)
	must(t, err)
	s.guard, err = middleware.New(middleware.Config{Mode: mode, Scorer: s.Client(), Budget: 20 * time.Second, Logger: quiet, Routes: []middleware.Route{
		{Path: "/posts", Text: []string{"body"}, Public: true},
		{Path: "/messages", Text: []string{"body"}},
	}})
	must(t, err)
	s.store, err = store.New(s.Client().Conn())
	must(t, err)
	t.Cleanup(s.stop)
	return s
}

func (s *site) stop() {
	s.guard.Close()
	s.Close()
}

// subscribe collects the events.
func (s *site) subscribe() {
	_, err := s.Client().OnEvent("test", func(_ context.Context, e verdict.Event) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, e)
		return nil
	})
	must(s.t, err)
}

// await returns the first n events, by the name of their post.
func (s *site) await(n int) map[string]verdict.Event {
	s.t.Helper()
	byPost := map[string]verdict.Event{}
	natstest.Eventually(s.t, "the events have come", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, e := range s.events {
			byPost[e.Post] = e
		}
		return len(byPost) >= n
	})
	return byPost
}

// post sends a post with this name. The app rejects one without an author.
func (s *site) post(path, name, author, text string) (status int, label verdict.Label) {
	app := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if label = middleware.FromContext(r.Context()).Label; author == "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		middleware.Saved(r.Context(), middleware.Receipt{Post: name, Link: "/p/" + name, Author: author})
	})
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader("body="+url.QueryEscape(text)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	recorder := httptest.NewRecorder()
	s.guard.Handler(app).ServeHTTP(recorder, request)
	return recorder.Code, label
}

func (s *site) list(filter store.Filter) []store.Row {
	s.t.Helper()
	page, err := s.store.List(s.t.Context(), store.Query{Filter: filter, Limit: 100})
	must(s.t, err)
	return page.Rows
}

// stream returns how many messages a stream has, and how many it ever had.
func (s *site) stream(name string) (now, ever uint64) {
	s.t.Helper()
	stream, err := s.store.JetStream().Stream(s.t.Context(), name)
	must(s.t, err)
	return stream.CachedInfo().State.Msgs, stream.CachedInfo().State.LastSeq
}

func (s *site) awaitMessages(name string, want uint64) {
	s.t.Helper()
	natstest.Eventually(s.t, name+" has settled", func() bool {
		now, _ := s.stream(name)
		return now == want
	})
}

func (s *site) get(path, token string) (status int, body string) {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, s.AdminURL()+path, nil)
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(data)
}

func startScorer(t *testing.T, s *server.Server, judge verdict.Scorer) {
	t.Helper()
	conn := natstest.Connect(t, s)
	service, err := scorer.Serve(conn, judge, scorer.ServiceConfig{Logger: quiet})
	must(t, err)
	t.Cleanup(service.Close)
	must(t, conn.Flush())
}
