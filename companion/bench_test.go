package companion_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/embedded"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/verdict"
)

// BenchmarkScore times the built-in model through NATS and through /v1/score, on posts that grow
// tenfold twice. Its CPU time covers the client, the NATS server and the scorer.
func BenchmarkScore(b *testing.B) {
	var token string
	dir := b.TempDir()
	c, err := companion.Start(b.Context(), companion.Config{
		DataDir: dir, Admin: "127.0.0.1:0", Logger: quiet, FirstToken: func(secret string) { token = secret },
	})
	must(b, err)
	defer c.Close()
	conn, err := embedded.Dial(dir)
	must(b, err)
	defer conn.Close()
	app := client.New(conn)
	defer app.Close()

	overAPI := func(b *testing.B, post verdict.Post) (v verdict.Verdict) {
		body, err := json.Marshal(map[string]any{"text": post.Text, "markup": post.Markup})
		must(b, err)
		request, err := http.NewRequest(http.MethodPost, c.AdminURL()+"/v1/score", bytes.NewReader(body))
		must(b, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		must(b, err)
		defer response.Body.Close()
		must(b, json.NewDecoder(response.Body).Decode(&v))
		return v
	}
	overNATS := func(b *testing.B, post verdict.Post) verdict.Verdict { return app.Score(b.Context(), post) }

	prose, sent := testtext.Machine(b)[0]+"\n\n", 0
	for _, shape := range []struct {
		name, piece string
		markup      verdict.Markup
	}{
		{"prose", prose, verdict.Markdown},
		{"word", "a", verdict.Markdown},
		{"markdown-quotes", "> ", verdict.Markdown},
		{"bbcode-quotes", "[quote]", verdict.BBCode},
		{"html-quotes", "<blockquote>", verdict.HTML},
	} {
		for _, size := range []int{2_000, 20_000, 200_000} {
			text := prose + strings.Repeat(shape.piece, size/len(shape.piece))[len(prose):]
			for _, way := range []struct {
				name  string
				score func(*testing.B, verdict.Post) verdict.Verdict
			}{{"nats", overNATS}, {"api", overAPI}} {
				b.Run(fmt.Sprintf("%s/%d/%s", shape.name, size, way.name), func(b *testing.B) {
					b.ReportAllocs()
					before := cpuTime(b)
					for b.Loop() {
						sent++ // so that no verdict comes from the cache
						if v := way.score(b, verdict.Post{Text: fmt.Sprint(text, sent), Markup: shape.markup}); v.Label == "" || !v.Final() {
							b.Fatalf("got %+v", v)
						}
					}
					b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
				})
			}
		}
	}
}

func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	must(tb, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
