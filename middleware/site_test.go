package middleware_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
)

const (
	machine     = middlewaretest.Machine
	suspect     = middlewaretest.Suspect
	unavailable = middlewaretest.Unavailable
)

// desk is a scorer that also takes reports.
type desk struct {
	middlewaretest.Scorer
	mutex   sync.Mutex
	reports []wire.Report
}

func (d *desk) Report(report wire.Report) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.reports = append(d.reports, report)
}

// reply is an answer of the app. Its body is JSON if it starts like JSON.
type reply struct {
	status         int
	location, body string
}

func (a reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if a.location != "" {
		w.Header().Set("Location", a.location)
	}
	if strings.HasPrefix(a.body, "{") {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.body)
}

// arrival is a request as the app got it.
type arrival struct {
	header http.Header
	body   string
}

// site is a guarded app. It answers a GET from pages, by URL, and anything else with answer.
type site struct {
	*desk
	guard  *middleware.Guard
	answer http.Handler
	pages  map[string]http.Handler

	mutex    sync.Mutex
	arrivals []arrival
	asked    []string
}

func postsRoute() []middleware.Route {
	return []middleware.Route{{Path: "/posts", Text: []string{"body"}, Title: []string{"title"}, Public: true}}
}

func newSite(tb testing.TB, config middleware.Config) *site {
	tb.Helper()
	s := &site{desk: &desk{}, answer: reply{status: http.StatusCreated}}
	if config.Scorer == nil {
		config.Scorer = s.desk
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	if config.Routes == nil && config.Preset == "" {
		config.Routes = postsRoute()
	}
	var err error
	if s.guard, err = middleware.New(config); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.guard.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.guard.Handler(http.HandlerFunc(s.app)).ServeHTTP(w, r)
}

func (s *site) app(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	answer := s.answer
	s.mutex.Lock()
	if r.Method == http.MethodGet && s.pages != nil {
		s.asked = append(s.asked, r.RequestURI)
		if answer = s.pages[r.RequestURI]; answer == nil {
			answer = reply{status: http.StatusInternalServerError}
		}
	} else {
		s.arrivals = append(s.arrivals, arrival{r.Header, string(body)})
	}
	s.mutex.Unlock()
	answer.ServeHTTP(w, r)
}

// request makes a request from a line such as "POST /posts", a form or JSON body, and headers as
// name, value, name, value.
func request(line, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(body, "{") {
		r.Header.Set("Content-Type", "application/json")
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header[pair[0]] = []string{pair[1]}
	}
	return r
}

func (s *site) send(line, body string, headers ...string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, request(line, body, headers...))
	return w
}

// reported waits for all work that follows the requests so far.
func (s *site) reported() []wire.Report {
	s.guard.Close()
	return s.reports
}

// upload is a multipart body whose text follows a large file, and its type.
func upload(text string) (body, contentType string) {
	return "--XX\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\n" + strings.Repeat("0123456789", 200_000) +
		"\r\n--XX\r\nContent-Disposition: form-data; name=body\r\n\r\n" + text + "\r\n--XX--\r\n", "multipart/form-data; boundary=XX"
}
