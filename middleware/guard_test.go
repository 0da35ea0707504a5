package middleware_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/labstack/echo/v4"
	echomiddleware "github.com/labstack/echo/v4/middleware"

	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/verdict"
)

func TestModes(t *testing.T) {
	tooLarge := "body=" + strings.Repeat("a", verdict.MaxTextBytes+1)
	tests := map[string]struct {
		config middleware.Config
		body   string
		status int
		// label is the label and reason that the app is told, if it gets the post.
		label string
	}{
		"nothing is blocked by default": {middleware.Config{}, "body=" + machine, 201, "machine"},
		"human":                         {middleware.Config{}, "body=hello", 201, "human"},
		"no text":                       {middleware.Config{Mode: middleware.Block}, "title=hello", 201, ""},
		"worst reading":                 {middleware.Config{}, "body=a&BODY=" + suspect, 201, "suspect"},
		"a missing verdict beats human": {middleware.Config{}, "body=a&body=" + unavailable, 201, "unscored unavailable"},
		"annotate, too large":           {middleware.Config{}, tooLarge, 201, "unscored too_large"},
		"annotate, unreadable":          {middleware.Config{}, `{"body":"a"`, 201, "unscored unreadable"},
		"observe":                       {middleware.Config{Mode: middleware.Observe, FailClosed: true}, "body=" + unavailable, 201, ""},
		"block, machine":                {middleware.Config{Mode: middleware.Block}, "body=" + machine, 422, ""},
		"block, suspect":                {middleware.Config{Mode: middleware.Block}, "body=" + suspect, 201, "suspect"},
		"block, too large":              {middleware.Config{Mode: middleware.Block}, tooLarge, 413, ""},
		"block, unreadable":             {middleware.Config{Mode: middleware.Block}, `{"body":"` + suspect + `"`, 400, ""},
		"block fails open":              {middleware.Config{Mode: middleware.Block}, "body=" + unavailable, 201, "unscored unavailable"},
		"fail closed":                   {middleware.Config{FailClosed: true}, "body=" + unavailable, 503, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.config)
			if w := s.send("POST /posts", test.body); w.Code != test.status || len(s.arrivals) == 1 != (test.status == 201) {
				t.Fatalf("status %d, and the app got %d requests", w.Code, len(s.arrivals))
			}
			for _, got := range s.arrivals {
				label := strings.TrimSpace(got.header.Get("X-Byline-Label") + " " + got.header.Get("X-Byline-Reason"))
				if label != test.label || got.body != test.body || (got.header.Get("X-Byline-Id") == "") != (label == "") {
					t.Errorf("the app got headers %v; the body is the same: %t", got.header, got.body == test.body)
				}
			}
		})
	}
}

func TestRoutePolicy(t *testing.T) {
	s := newSite(t, middleware.Config{Rates: verdict.Rates{Suspect: 0.01}, Routes: []middleware.Route{
		{Path: "/posts", Methods: []string{"POST"}, Text: []string{"body"}, Title: []string{"title"}, Markup: verdict.HTML},
		{Path: "/posts", Methods: []string{"put"}, Text: []string{"edit"}, Mode: middleware.Block, Rates: verdict.Rates{Machine: 0.0001}},
	}})
	s.send("POST /posts", "title=Why%3F&body=a")
	s.send("PUT /posts", "edit=b")
	posts := s.Posts()
	for i, want := range []verdict.Post{
		{Text: "a", Prompt: "Why?", Markup: verdict.HTML, Rates: verdict.Rates{Suspect: 0.01}},
		{Text: "b", Markup: verdict.Markdown, Rates: verdict.Rates{Suspect: 0.01, Machine: 0.0001}},
	} {
		if want.ID = posts[i].ID; posts[i] != want {
			t.Errorf("scored %+v, want %+v", posts[i], want)
		}
	}

	edit := "edit=" + machine
	for name, test := range map[string]struct {
		w    *httptest.ResponseRecorder
		want int
	}{
		"the lenient route":    {s.send("POST /posts", "body="+machine), 201},
		"the strict route":     {s.send("PUT /POSTS/", edit), 422},
		"override in body":     {s.send("POST /posts", "_method=put&body=a&"+edit), 422},
		"override in header":   {s.send("POST /posts", edit, "X-Http-Method-Override", "PUT"), 422},
		"override as CGI":      {s.send("DELETE /posts", edit, "X_http_method_override", "PUT"), 422},
		"override of a GET":    {s.send("GET /posts?_m%65thod=PUT&"+edit, ""), 422},
		"a search for a text":  {s.send("GET /posts?"+edit, ""), 201},
		"an unguarded request": {s.send("PUT /other", edit), 201},
	} {
		if test.w.Code != test.want {
			t.Errorf("%s: status %d, want %d", name, test.w.Code, test.want)
		}
	}
}

func TestPosterCannotSupplyAVerdict(t *testing.T) {
	s := newSite(t, middleware.Config{})
	for _, line := range []string{"POST /posts", "POST /other", "GET /"} {
		w := s.send(line, "body="+machine, "X-Byline-Label", "forged", "X_byline_score", "forged", "X-Byline-Anything", "forged")
		if len(w.Header()) > 0 {
			t.Errorf("%s: the poster is told %v", line, w.Header())
		}
	}
	for _, got := range s.arrivals {
		for name, values := range got.header {
			if values[0] == "forged" {
				t.Errorf("%s reached the app", name)
			}
		}
	}
}

// slowScorer calls every post machine after a delay, unless its deadline comes first.
type slowScorer time.Duration

func (s slowScorer) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	select {
	case <-ctx.Done():
		return verdict.NotScored(post.ID, verdict.Timeout)
	case <-time.After(time.Duration(s)):
		return verdict.Verdict{Label: verdict.Machine}
	}
}

func TestBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for mode, want := range map[middleware.Mode]time.Duration{middleware.Block: 200 * time.Millisecond, middleware.Observe: 0} {
			s, start := newSite(t, middleware.Config{Mode: mode, Scorer: slowScorer(time.Hour)}), time.Now()
			if w := s.send("POST /posts", "body=a"); w.Code != 201 || time.Since(start) != want {
				t.Errorf("%s: status %d after %v", mode, w.Code, time.Since(start))
			}
		}
	})
}

func TestHangingUpSkipsNoCheck(t *testing.T) {
	s := newSite(t, middleware.Config{Mode: middleware.Block, Budget: time.Hour, Scorer: slowScorer(time.Millisecond)})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s.ServeHTTP(httptest.NewRecorder(), request("POST /posts", "body=a").WithContext(ctx))
	if len(s.arrivals) > 0 {
		t.Error("the post got through")
	}
}

func TestRefusal(t *testing.T) {
	s := newSite(t, middleware.Config{Mode: middleware.Block, Messages: middleware.Messages{Appeal: `Mail <"us"> {code}.`}})
	draft := "</textarea><script>alert(1)</script> " + machine
	page := s.send("POST /posts", "title=Mine&body="+url.QueryEscape(draft)).Body.String()
	code := s.Posts()[0].ID
	for _, want := range []string{"automatic", "Mail &lt;&#34;us&#34;&gt; " + code, "Mine\n\n&lt;/textarea&gt;&lt;script&gt;"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	if strings.Contains(page, "<script") || regexp.MustCompile(`0\.\d`).MatchString(page) {
		t.Errorf("the page has a script or a score:\n%s", page)
	}
	body := s.send("POST /posts", `{"body":"`+machine+`"}`).Body.String()
	if !strings.HasPrefix(body, `{"error":"Your post`) || !strings.HasSuffix(body, `\"us\"\u003e `+s.Posts()[1].ID+`."}`) {
		t.Errorf("a JSON client gets %s", body)
	}
}

func TestUploads(t *testing.T) {
	body, contentType := upload(machine)
	full := filepath.Join(t.TempDir(), "unusable")
	tests := map[string]struct {
		config  middleware.Config
		status  int
		blocked bool
	}{
		"text after the file":    {middleware.Config{Mode: middleware.Block}, 422, true},
		"no disk":                {middleware.Config{Mode: middleware.Annotate, SpoolDir: full}, 201, false},
		"observe needs no spool": {middleware.Config{Mode: middleware.Observe, SpoolDir: full}, 201, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.config)
			w := s.send("POST /posts", body, "Content-Type", contentType)
			if w.Code != test.status || !test.blocked && s.arrivals[0].body != body {
				t.Errorf("status %d, or the body changed", w.Code)
			}
			if got := s.reported(); len(got) != 1 || got[0].Verdict.Label != verdict.Machine || got[0].Blocked != test.blocked {
				t.Errorf("reported %+v", got)
			}
		})
	}
}

func TestAnUploadWithNoRoomToWaitDoesNotPassBlockMode(t *testing.T) {
	body, contentType := upload(machine)
	for target, preset := range map[string]string{"POST /posts": "", "POST /any/page": "wordpress"} {
		s := newSite(t, middleware.Config{Preset: preset, Mode: middleware.Block, SpoolDir: filepath.Join(t.TempDir(), "unusable")})
		w := s.send(target, body, "Content-Type", contentType)
		if w.Header().Get("Retry-After") == "" || w.Code < 400 || len(s.arrivals) != 0 {
			t.Errorf("%s: status %d, and the app got %d requests", target, w.Code, len(s.arrivals))
		}
	}
}

// Over a real connection, with and without a length, whatever the body is and claims to be.
func TestAppGetsTheVeryBytes(t *testing.T) {
	s := newSite(t, middleware.Config{})
	server := httptest.NewServer(s)
	defer server.Close()
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	large, multipart := upload("a")
	for i := range 120 {
		body := []byte(pick("body=a+b%FF&body=c", `{"body":"\u0000"}`, large[len(large)-80:], large, "body="+large+large))
		if i%10 != 0 {
			body = body[:min(len(body), 500)]
		}
		for range random.IntN(3) {
			body[random.IntN(len(body))] = byte(random.Uint32())
		}
		encoding := pick("", "", "gzip", "deflate", "br")
		if encoding == "gzip" {
			body = gzipped(body)
		}
		var reader io.Reader = bytes.NewReader(body)
		if random.IntN(2) == 0 {
			reader = io.MultiReader(reader)
		}
		r, _ := http.NewRequest(http.MethodPost, server.URL+"/posts", reader)
		r.Header.Set("Content-Type", pick(multipart, "application/json", "application/x-www-form-urlencoded; charset=utf-16", ""))
		r.Header.Set("Content-Encoding", encoding)
		response, err := server.Client().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if got := s.arrivals[i]; got.body != string(body) || got.header.Get("Content-Encoding") != encoding {
			t.Fatalf("request %d changed", i)
		}
	}
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestEcho(t *testing.T) {
	readsForm := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Set("user", c.FormValue("user"))
			return next(c)
		}
	}
	config := middleware.Config{
		Mode:    middleware.Block,
		Routes:  []middleware.Route{{Path: "/t/:id", Text: []string{"body"}}},
		Skipper: func(r middleware.Request) bool { return r.Echo.Get("user") == "admin" },
		Prompt:  func(r middleware.Request) string { return "Question " + r.Param("id") },
		Public:  func(r middleware.Request) bool { return r.Field("to") == "all" },
	}
	for name, earlier := range map[string][]echo.MiddlewareFunc{
		"alone":                 nil,
		"after one that unzips": {echomiddleware.Decompress()},
		"after one that parses": {readsForm},
	} {
		t.Run(name, func(t *testing.T) {
			s, e := newSite(t, config), echo.New()
			e.Use(append(earlier, s.guard.Echo)...)
			e.POST("/t/:id", func(c echo.Context) error {
				middleware.Saved(c.Request().Context(), middleware.Receipt{Post: "7", Link: "/t/1#7", Author: "ann"})
				return c.String(http.StatusOK, string(middleware.Verdict(c).Label)+" "+c.FormValue("body"))
			})
			send := func(body string) *httptest.ResponseRecorder {
				r, w := request("POST /t/1", body), httptest.NewRecorder()
				if strings.Contains(name, "unzips") {
					r = request("POST /t/1", string(gzipped([]byte(body))), "Content-Encoding", "gzip")
				}
				e.ServeHTTP(w, r)
				return w
			}
			if got := send("to=all&body=" + suspect).Body.String(); got != "suspect "+suspect {
				t.Errorf("the handler saw %q", got)
			}
			if got := s.reported(); len(got) != 1 || got[0].Post != "7" || got[0].Link != "http://example.com/t/1#7" ||
				got[0].Author != "ann" || got[0].Prompt != "Question 1" {
				t.Errorf("reported %+v", got)
			}
			if w := send("user=admin&body=" + machine); (w.Code == http.StatusOK) != strings.Contains(name, "parses") {
				t.Errorf("status %d", w.Code)
			}
		})
	}
}

// Whatever Echo routes to the handler and binds to the post, the guard has seen.
func TestEchoReadsNothingThatTheGuardMisses(t *testing.T) {
	s, e := newSite(t, middleware.Config{Mode: middleware.Block, Routes: []middleware.Route{
		{Path: "/pages/:slug", Text: []string{"body"}}, {Path: "/t/:id/replies", Text: []string{"body"}},
	}}), echo.New()
	save := func(c echo.Context) error {
		var post struct {
			Body string `form:"body"`
		}
		if err := c.Bind(&post); err != nil {
			return err
		}
		return c.String(http.StatusCreated, post.Body)
	}
	e.Use(s.guard.Echo)
	for _, path := range []string{"/pages/:slug", "/t/:id/replies", "/drafts/:slug"} {
		e.POST(path, save)
	}
	form, xml := "body="+machine, "<post><Body>"+machine+"</Body></post>"
	for name, test := range map[string]struct {
		r    *http.Request
		want int
	}{
		"slash in the last parameter": {request("POST /pages/a/b", form), 422},
		"empty parameter":             {request("POST /t//replies", form), 422},
		"unguarded route":             {request("POST /drafts/a/b", form), 201},
		"XML":                         {request("POST /pages/a", xml, "Content-Type", "application/xml"), 400},
		"XML as text":                 {request("POST /pages/a", xml, "Content-Type", "text/xml; charset=utf-8"), 400},
	} {
		w := httptest.NewRecorder()
		if e.ServeHTTP(w, test.r); w.Code != test.want {
			t.Errorf("%s: status %d, want %d", name, w.Code, test.want)
		}
	}
}

func TestReload(t *testing.T) {
	s := newSite(t, middleware.Config{})
	if err := s.guard.Reload(middleware.Config{Mode: middleware.Block}); err == nil || s.send("POST /posts", "body="+machine).Code != 201 {
		t.Errorf("a faulty config changed the guard; error: %v", err)
	}
	if err := s.guard.Reload(middleware.Config{Mode: middleware.Block, Routes: postsRoute()}); err != nil || s.send("POST /posts", "body="+machine).Code != 422 {
		t.Errorf("the new config does not apply; error: %v", err)
	}
}

func TestNeedsNoCgoModelOrServer(t *testing.T) {
	list := func(cgo, format string) string {
		command := exec.Command("go", "list", "-deps", "-f", format, ".", "./middlewaretest")
		command.Env = append(os.Environ(), "CGO_ENABLED="+cgo)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return strings.TrimSpace(string(output))
	}
	if withC := list("1", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}"); withC != "" {
		t.Errorf("these packages use cgo:\n%s", withC)
	}
	heavy := regexp.MustCompile(`(?m)^.*(onnx|gomlx|tokenize|nats-server|openai|otel/sdk|byline/(scorer|train|companion|internal/(bundle|embedded|bert|encoder))).*$`)
	if all := list("0", "{{.ImportPath}}"); !strings.Contains(all, "byline/client") || heavy.MatchString(all) {
		t.Errorf("the middleware imports %q", heavy.FindAllString(all, -1))
	}
}
