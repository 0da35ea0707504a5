//go:build forums

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/byline-gateway/byline/e2e/rig"
	"github.com/byline-gateway/byline/internal/presets"
	"github.com/byline-gateway/byline/internal/yamlconf"
	"github.com/byline-gateway/byline/middleware"
)

// The servers here stand in for Byline and the forum, to show what nginx sends to which.
func TestNginx(t *testing.T) {
	var atForum atomic.Int32
	forum := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		atForum.Add(1)
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, "forum "+r.Method+" "+string(body)+r.Header.Get(middleware.HeaderLabel))
	}))
	defer forum.Close()
	byline := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == "die" {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "byline")
	}))
	defer byline.Close()
	front := rig.Address(t)
	rig.StartNginx(t, front, byline.Listener.Addr().String(), forum.Listener.Addr().String())
	expect := func(want, line, body string, headers ...string) {
		t.Helper()
		method, target, _ := strings.Cut(line, " ")
		if _, got := call(t, method, "http://"+front+target, []byte(body), headers...); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}

	example := strings.NewReplacer(":version", "v3", "issues|", "", "/*", "/")
	for _, name := range presets.Names() {
		data, err := presets.Read(name)
		must(t, err)
		var config middleware.Config
		_, err = yamlconf.Decode(data, &config)
		must(t, err)
		for _, route := range config.Routes {
			expect("byline", "POST "+regexp.MustCompile(`:\w+`).ReplaceAllString(example.Replace(route.Path), "1"), "")
		}
	}
	expect("byline", "POST //WP-comments-%70ost.php/x", "")
	expect("byline", "GET /hello/?rest_route=/wp/v2/comments&_method=POST", "")
	expect("byline", "GET /api/posts/1", "", "X-HTTP-Method-Override", "PATCH")
	expect("forum", "GET /posts/1?q=a%20b", "")
	expect("forum", "POST /uploads", "")

	atForum.Store(0)
	expect("502", "POST /posts", "die")
	expect("502", "PUT /posts/1", "die")
	if n := atForum.Load(); n != 0 {
		t.Errorf("%d posts that Byline had taken were sent again", n)
	}

	byline.Close()
	for _, method := range []string{"POST", "PUT"} {
		_, got := call(t, method, "http://"+front+"/posts/1", attachment(), middleware.HeaderLabel, "human")
		if got != "forum "+method+" "+string(attachment()) {
			t.Errorf("with Byline down, a %s gets %.40q", method, got)
		}
	}
}
