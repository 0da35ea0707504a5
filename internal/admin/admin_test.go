package admin

import (
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/verdict"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// rig is the listener's handler on a real store, with a token named after each role.
type rig struct {
	http.Handler
	tb      testing.TB
	store   *store.Store
	scorer  *middlewaretest.Scorer
	secrets map[store.Role]string
}

func newRig(tb testing.TB, reports ...wire.Report) *rig {
	r := &rig{tb: tb, store: storetest.Open(tb, natstest.Start(tb)), scorer: &middlewaretest.Scorer{}, secrets: map[store.Role]string{}}
	r.Handler = New(Config{
		Store: r.store, Scorer: r.scorer, Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), Logger: slog.Default(),
	})
	var err error
	for _, role := range []store.Role{store.Service, store.Moderator, store.Admin} {
		r.secrets[role], err = r.store.CreateToken(tb.Context(), string(role), role)
		must(tb, err)
	}
	for _, report := range reports {
		_, err = r.store.Keep(tb.Context(), report)
		must(tb, err)
	}
	return r
}

// call sends "METHOD PATH" with the role's token, and more headers as name, value, name, value.
func (r *rig) call(role store.Role, route, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+r.secrets[role])
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, request)
	return recorder
}

func (r *rig) decision(code string) store.Decision {
	record, _, err := r.store.Get(r.tb.Context(), code)
	must(r.tb, err)
	return record.Decision
}

func TestEveryRouteNeedsItsRole(t *testing.T) {
	r := newRig(t, storetest.Report("A", "x", "1", "one"))
	for needed, routes := range map[store.Role][]string{
		store.Service: {"POST /v1/score", "GET /v1/openapi.yaml", "GET /metrics"},
		store.Moderator: {
			"GET /byline/", "GET /byline/posts/A", "POST /byline/posts/A", "GET /byline/trends", "GET /byline/try", "POST /byline/try",
		},
		store.Admin: {
			"GET /byline/data", "GET /byline/data/decisions.jsonl", "POST /byline/data/find", "POST /byline/data/export",
			"POST /byline/data/erase", "GET /byline/tokens", "POST /byline/tokens", "POST /byline/tokens/revoke",
		},
	} {
		for _, route := range routes {
			if status := r.call("", route, "").Code; status != http.StatusUnauthorized {
				t.Errorf("%s without a token: %d", route, status)
			}
			for role := range r.secrets {
				status := r.call(role, route, "").Code
				if status >= 500 || status == http.StatusUnauthorized || (status == http.StatusForbidden) == role.Allows(needed) {
					t.Errorf("%s as %s: %d", route, role, status)
				}
			}
		}
	}
	r.call(store.Admin, "POST /byline/tokens/revoke", "name=moderator")
	if status := r.call(store.Moderator, "GET /byline/", "").Code; status != http.StatusUnauthorized {
		t.Errorf("a revoked token got %d", status)
	}
}

func TestOnlyAdminsSeeTheFamily(t *testing.T) {
	r := newRig(t, storetest.Report("A", "x", "1", "one"))
	r.scorer.Judge = func(verdict.Post) verdict.Verdict { return verdict.Verdict{Label: verdict.Machine, Family: "gemini"} }
	for route, body := range map[string]string{
		"GET /byline/": "", "GET /byline/posts/A": "", "POST /byline/try": "text=a", "POST /v1/score": `{"text":"a"}`,
	} {
		for _, role := range []store.Role{store.Moderator, store.Admin} {
			if shown := strings.Contains(r.call(role, route, body).Body.String(), "gemini"); shown != (role == store.Admin) {
				t.Errorf("%s shows it to %s: %t", route, role, shown)
			}
		}
	}
}

func TestFormsCannotBeForged(t *testing.T) {
	r := newRig(t, storetest.Report("A", "x", "1", "one"))
	login := r.call("", "POST /byline/login", url.Values{"token": {r.secrets[store.Moderator]}, "next": {"https://other.example/"}}.Encode())
	cookie, err := http.ParseSetCookie(login.Header().Get("Set-Cookie"))
	must(t, err)
	if !cookie.HttpOnly || cookie.Path != "/byline/" || login.Header().Get("Location") != "/byline/" {
		t.Errorf("signing in gave %v", login.Header())
	}
	jar := cookie.Name + "=" + cookie.Value
	key := regexp.MustCompile(`name="csrf" value="(.*?)"`).FindStringSubmatch(r.call("", "GET /byline/", "", "Cookie", jar).Body.String())[1]
	decide := func(key string, headers ...string) int {
		return r.call("", "POST /byline/posts/A", "decision=human&csrf="+key, append(headers, "Cookie", jar)...).Code
	}
	for name, status := range map[string]int{
		"no key":                   decide(""),
		"another token's key":      decide(formKey(r.secrets[store.Admin])),
		"from another site":        decide(key, "Origin", "https://other.example"),
		"from the forum next door": decide(key, "Sec-Fetch-Site", "same-site"),
	} {
		if status != http.StatusForbidden || r.decision("A").Label != verdict.Undecided {
			t.Errorf("%s: %d", name, status)
		}
	}
	if status := decide(key); status != http.StatusSeeOther || r.decision("A").By != "moderator" {
		t.Errorf("the page's own form got %d", status)
	}
}

func TestWhatPostersWriteStaysText(t *testing.T) {
	const markup = `"><i onclick=x>`
	report := storetest.Report("A", markup, "1", "bad \xff\x00 "+markup)
	report.Prompt, report.Link = markup, "javascript://x/%0Aalert(1)"
	r := newRig(t, report, storetest.Report("B", markup, "1", markup))
	escaped := url.QueryEscape(markup)
	for route, body := range map[string]string{
		"GET /byline/?q=" + escaped: "", "GET /byline/posts/A": "", "POST /byline/try": "text=" + middlewaretest.Machine + escaped,
		"POST /byline/data/find": "value=" + escaped, "POST /byline/tokens": "role=admin&name=" + escaped,
	} {
		page := r.call(store.Admin, route, body).Body.String()
		if strings.Contains(page, "<i ") || strings.Contains(page, "javascript:") || !strings.Contains(page, "&lt;i onclick") || !utf8.ValidString(page) {
			t.Errorf("%s:\n%s", route, page)
		}
	}
}

func TestPagesOfAList(t *testing.T) {
	var reports []wire.Report
	for i := range pageSize + 1 {
		name := strings.Repeat("A", i+1)
		reports = append(reports, storetest.Report(name, "x", name, name))
	}
	r := newRig(t, reports...)
	for from, want := range map[string]struct {
		posts int
		older bool
	}{"": {20, true}, "20": {1, false}, "-5": {20, true}, "x": {20, true}, "9223372036854775807": {0, false}} {
		page := r.call(store.Moderator, "GET /byline/?from="+from, "").Body.String()
		if posts := strings.Count(page, "<article"); posts != want.posts || strings.Contains(page, "Older") != want.older {
			t.Errorf("from %q: %d posts, want %+v", from, posts, want)
		}
	}
}

func TestHighlightKeepsTheTextWhateverTheSpans(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		text := strings.Repeat("some words ", random.IntN(200))
		var spans []verdict.Span
		inSpan := make([]bool, len(text))
		for range random.IntN(4) {
			span := verdict.Span{Start: random.IntN(2400) - 100, End: random.IntN(2400) - 100}
			for i := max(0, span.Start); i < min(span.End, len(text)); i++ {
				inSpan[i] = true
			}
			spans = append(spans, span)
		}
		v := &visit{r: httptest.NewRequest(http.MethodGet, "/", nil)}
		record := store.Record{Report: wire.Report{Text: []byte(text), Verdict: verdict.Verdict{Spans: spans}}}
		var whole, excerpt string
		for _, p := range v.card(record, false).Passages {
			for i := range len(p.Text) {
				if inSpan[len(whole)+i] != p.Marked {
					t.Fatalf("%v: byte %d is marked wrongly", spans, len(whole)+i)
				}
			}
			whole += p.Text
		}
		for _, p := range v.card(record, true).Passages {
			excerpt += p.Text
		}
		if excerpt = strings.Trim(excerpt, "… "); whole != text || !strings.Contains(text, excerpt) || len(excerpt) > excerptBytes || len(excerpt) < min(len(text), 500)-1 {
			t.Fatalf("%v of %d bytes: got %d, and an excerpt of %d", spans, len(text), len(whole), len(excerpt))
		}
	}
}

func TestEvidenceInPlainWords(t *testing.T) {
	for rate, want := range map[float64]string{
		0: "Fewer than 1 in 1,000 ", 1.0 / 437: "About 1 in 440 ", 1.0 / 200: "About 1 in 200 ", 1.0 / 25: "About 1 in 25 ", 0.5: "People's posts often",
	} {
		c := card{Record: store.Record{Report: wire.Report{Verdict: verdict.Verdict{Label: verdict.Suspect, Score: verdict.ScoreAt(rate)}}}}
		if got := c.Evidence(); !strings.HasPrefix(got, want) {
			t.Errorf("%g: %s", rate, got)
		}
	}
}
