// Package admin serves the admin listener: the review page, the scoring API, metrics and health.
package admin

import (
	"embed"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/verdict"
)

// root is the path of the pages, and of their cookie. Browsers do not keep cookies apart by port,
// so at "/" a forum on the same host would be sent the moderator's token.
const root = "/byline/"

// policy lets no script run but the page's own, whatever a post holds.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

//go:embed templates static openapi.yaml
var files embed.FS

// Config is what the listener serves.
type Config struct {
	Store  *store.Store
	Scorer verdict.Scorer
	Rates  verdict.Rates
	// Metrics may be nil.
	Metrics http.Handler
	Logger  *slog.Logger
}

type server struct {
	Config
	// scrapers holds the hashes of the secrets that may read the metrics.
	scrapers sync.Map
}

// New returns the handler of the admin listener.
func New(config Config) http.Handler {
	s := &server{Config: config}
	mux := http.NewServeMux()

	// These hold no data, and need no token.
	mux.Handle("GET /{$}", http.RedirectHandler(root, http.StatusFound))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.HandleFunc("GET "+root+"static/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
	})
	mux.Handle("GET "+root+"login", s.public(s.loginForm))
	mux.Handle("POST "+root+"login", s.public(s.login))

	mux.Handle("POST /v1/score", s.api(s.score))
	mux.Handle("GET /v1/openapi.yaml", s.api(func(w http.ResponseWriter, r *http.Request, _ store.Token) {
		w.Header().Set("Content-Type", "application/yaml")
		http.ServeFileFS(w, r, files, "openapi.yaml")
	}))
	if s.Metrics != nil {
		mux.HandleFunc("GET /metrics", s.metrics)
	}

	for _, route := range []struct {
		method, path string
		role         store.Role
		handle       func(*visit) error
	}{
		{"GET", "{$}", store.Moderator, s.list},
		{"GET", "posts/{code}", store.Moderator, s.post},
		{"POST", "posts/{code}", store.Moderator, s.decide},
		{"GET", "trends", store.Moderator, s.trends},
		{"GET", "try", store.Moderator, s.try},
		{"POST", "try", store.Moderator, s.try},
		{"POST", "logout", store.Moderator, s.logout},
		{"GET", "data", store.Admin, s.data},
		{"GET", "data/decisions.jsonl", store.Admin, s.exportDecisions},
		{"POST", "data/find", store.Admin, s.find},
		{"POST", "data/export", store.Admin, s.export},
		{"POST", "data/erase", store.Admin, s.erase},
		{"GET", "tokens", store.Admin, s.tokens},
		{"POST", "tokens", store.Admin, s.createToken},
		{"POST", "tokens/revoke", store.Admin, s.revokeToken},
	} {
		mux.Handle(route.method+" "+root+route.path, s.private(route.role, route.handle))
	}

	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	if s.Store.Check(r.Context()) != nil {
		http.Error(w, "NATS or JetStream is down", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
