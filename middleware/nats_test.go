package middleware_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

func TestOverNATS(t *testing.T) {
	server, quiet := natstest.Start(t), slog.New(slog.DiscardHandler)
	t.Setenv("BYLINE_NATS", server.ClientURL())
	// A post that waited out this budget would time the test out.
	guard, err := middleware.New(middleware.Config{Routes: postsRoute(), Budget: time.Hour, Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	defer guard.Close()
	post := func(body string) (v verdict.Verdict) {
		guard.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			v = middleware.FromContext(r.Context())
		})).ServeHTTP(httptest.NewRecorder(), request("POST /posts", body))
		return v
	}
	if v := post("body=a"); v.Reason != verdict.Unavailable {
		t.Errorf("with no scorer: %+v", v)
	}

	fake := &middlewaretest.Scorer{}
	service, err := scorer.Serve(natstest.Connect(t, server), fake, scorer.ServiceConfig{Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close()
	natstest.Eventually(t, "a verdict", func() bool { return post("body=%00%FF"+machine).Label == verdict.Machine })
	if got := fake.Posts()[0]; got.Text != "\x00\xff"+machine || !got.Public {
		t.Errorf("the scorer got %+v", got)
	}
}
