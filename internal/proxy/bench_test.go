//go:build unix

package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/proxy"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/verdict"
)

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data; boundary=XX"
	lastPart      = "--XX\r\nContent-Disposition: form-data; name=body\r\n\r\na\r\n--XX--\r\n"
)

// shapes are bodies that repeat a unit count times, and then ten times as often.
var shapes = []struct {
	name, contentType, head, unit, tail string
	count                               int
}{
	{"post", formType, "body=", url.QueryEscape("It's a plain sentence, of \"ten\" words; more or less.\n"), "", 40},
	{"endless word", formType, "body=", "a", "", 25_000},
	{"nested quotes", formType, "body=", "%5Bquote%5D%3Cblockquote%3E%3E", "", 1_200},
	{"fields", formType, "", "x%5By%5D=1&", "body=a", 5_000},
	{"deep JSON", "application/json", "{", strings.Repeat(`"key":{`, 60) + strings.Repeat("}", 60) + ",", `"body":"a"}`, 100},
	{"parts", multipartType, "", "--XX\r\nContent-Disposition: form-data; name=x\r\n\r\n1\r\n", lastPart, 2_000},
	{"upload", multipartType, "--XX\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\n", "0123456789", "\r\n" + lastPart, 100_000},
}

type instantScorer struct{}

func (instantScorer) Score(context.Context, verdict.Post) verdict.Verdict {
	return verdict.Verdict{Label: verdict.Human}
}

// BenchmarkGrowth times each shape through the middleware alone, with NATS behind it, and with the
// proxy around it. Scorer and app do nothing. The figures include the NATS server, and the HTTP
// client and app.
func BenchmarkGrowth(b *testing.B) {
	app := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Header.Get(middleware.HeaderLabel) != string(verdict.Human) {
			w.WriteHeader(http.StatusTeapot)
		}
	})
	guarded := func(scorer verdict.Scorer, next http.Handler) http.Handler {
		guard, err := middleware.New(middleware.Config{
			Scorer: scorer, Budget: time.Minute, Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}}},
		})
		must(b, err)
		return guard.Handler(next)
	}
	forum := httptest.NewServer(app)
	defer forum.Close()
	upstream, err := proxy.Upstream(forum.URL, quiet)
	must(b, err)
	front := httptest.NewServer(proxy.Front(nil, guarded(instantScorer{}, upstream)))
	defer front.Close()

	for _, way := range []struct {
		name string
		send sender
	}{
		{"middleware", inProcess(guarded(instantScorer{}, app))},
		{"NATS", inProcess(guarded(instantNode(b), app))},
		{"proxy", func(contentType, body string) int {
			response, err := front.Client().Post(front.URL+"/posts", contentType, strings.NewReader(body))
			must(b, err)
			defer response.Body.Close()
			return response.StatusCode
		}},
	} {
		for _, shape := range shapes {
			for _, times := range []int{1, 10} {
				body := shape.head + strings.Repeat(shape.unit, times*shape.count) + shape.tail
				b.Run(fmt.Sprintf("%s/%s/%dx", way.name, shape.name, times), func(b *testing.B) {
					b.ReportAllocs()
					before := cpuTime(b)
					for b.Loop() {
						if status := way.send(shape.contentType, body); status != http.StatusOK {
							b.Fatalf("the post was not judged: status %d", status)
						}
					}
					b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
					b.ReportMetric(float64(len(body)), "body-B")
				})
			}
		}
	}
}

// sender posts a body, and returns the status of the answer.
type sender func(contentType, body string) int

func inProcess(handler http.Handler) sender {
	return func(contentType, body string) int {
		r, w := httptest.NewRequest(http.MethodPost, "/posts", strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("Content-Type", contentType)
		handler.ServeHTTP(w, r)
		return w.Code
	}
}

// instantNode returns a client whose one scorer calls every post human.
func instantNode(b *testing.B) *client.Client {
	server := natstest.Start(b)
	reply, err := wire.Reply{Node: "a", Verdict: &verdict.Verdict{Label: verdict.Human}}.Marshal()
	must(b, err)
	node := natstest.Connect(b, server)
	_, err = node.Subscribe(wire.ScoreSubject, func(msg *nats.Msg) { _ = msg.Respond(reply) })
	must(b, err)
	must(b, node.Flush())
	scorers := client.New(natstest.Connect(b, server))
	b.Cleanup(scorers.Close)
	return scorers
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
