package middleware_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/verdict"
)

type instantScorer struct{}

func (instantScorer) Score(context.Context, verdict.Post) verdict.Verdict {
	return verdict.Verdict{Label: verdict.Human}
}

// BenchmarkOverhead times the guard alone, with the preset that has the most routes, a browser's
// headers, and a scorer and an app that do nothing.
func BenchmarkOverhead(b *testing.B) {
	text := strings.Repeat("It's a plain sentence, of \"ten\" words; more or less.\n", 40)
	quoted, _ := json.Marshal(text)
	const comments = "POST /ann/app/issues/3/comments"
	for _, c := range []struct{ name, line, contentType, body string }{
		{"unguarded GET", "GET /ann/app/issues?state=open&q=a%20b", "", ""},
		{"unguarded POST", "POST /ann/app/issues/3/reactions/react", "", ""},
		{"2 KB form", comments, "application/x-www-form-urlencoded", "_csrf=x&status=&content=" + url.QueryEscape(text)},
		{"2 KB JSON", "POST /api/v1/repos/ann/app/issues/3/comments", "application/json", `{"body":` + string(quoted) + "}"},
		{"2 KB multipart", comments, "multipart/form-data; boundary=XX", "--XX\r\nContent-Disposition: form-data; name=\"_csrf\"\r\n\r\nx\r\n" +
			"--XX\r\nContent-Disposition: form-data; name=\"content\"\r\n\r\n" + text + "\r\n--XX--\r\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var label verdict.Label
			guard := newSite(b, middleware.Config{Preset: "gitea", Scorer: instantScorer{}, Forum: reply{status: 200}}).guard
			handler := guard.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				label = middleware.FromContext(r.Context()).Label
			}))
			r, w := request(c.line, "", "Content-Type", c.contentType), httptest.NewRecorder()
			for name := range strings.FieldsSeq("Accept Accept-Language Cookie Origin Referer Sec-Fetch-Mode User-Agent X-Forwarded-For X-Forwarded-Host X-Forwarded-Proto") {
				r.Header.Set(name, "value")
			}
			body := strings.NewReader("")
			r.Body, r.ContentLength = io.NopCloser(body), int64(len(c.body))
			b.ReportAllocs()
			for b.Loop() {
				body.Reset(c.body)
				handler.ServeHTTP(w, r)
			}
			if (label == verdict.Human) != (c.body != "") {
				b.Fatalf("the label is %q", label)
			}
		})
	}
}
