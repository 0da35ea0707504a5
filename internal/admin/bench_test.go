package admin

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/verdict"
)

// BenchmarkPages times each page with 100,000 records. A new record arrives before each request,
// so that nothing is answered from an earlier one's work.
func BenchmarkPages(b *testing.B) {
	const records = 100_000
	r, texts, made := newRig(b), testtext.Machine(b), 0
	add := func() {
		n := strconv.Itoa(made)
		report := storetest.Report(fmt.Sprintf("CODES-%06d", made), "Author "+strconv.Itoa(made%5000), n, texts[made%len(texts)]+n)
		report.Time = report.Time.Add(-time.Duration(max(0, records-made)) * 20 * time.Second)
		report.Blocked = made%20 == 0
		_, err := r.store.Keep(b.Context(), report)
		must(b, err)
		made++
	}
	for made < records {
		add()
	}
	start := time.Now()
	must(b, r.store.Decide(b.Context(), "CODES-000001", verdict.DecidedHuman, "admin"))
	b.Logf("reading the records after a start took %s", time.Since(start))

	for _, page := range []struct{ name, route, body string }{
		{"flagged", "GET /byline/", ""},
		{"last", "GET /byline/?from=94000", ""},
		{"blocked", "GET /byline/?show=blocked", ""},
		{"decided", "GET /byline/?show=decided", ""},
		{"search-code", "GET /byline/?q=codes-000007", ""},
		{"search-author", "GET /byline/?q=author+4999", ""},
		{"post", "GET /byline/posts/CODES-000007", ""},
		{"decide", "POST /byline/posts/CODES-000007", "decision=machine"},
		{"trends", "GET /byline/trends?span=month", ""},
		{"find-author", "POST /byline/data/find", "value=Author+4999"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				add()
				if got := r.call(store.Admin, page.route, page.body); got.Code >= http.StatusBadRequest {
					b.Fatal(got.Code, got.Body)
				}
			}
		})
	}
}
