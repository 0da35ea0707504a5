package endtoend

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/byline-gateway/byline/generator"
	"github.com/byline-gateway/byline/internal/llmtest"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/telemetry/export"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

// otlpReceiver takes OTLP over HTTP.
type otlpReceiver struct {
	mu     sync.Mutex
	bodies map[string][]byte // by path; protocol buffers merge when they are joined
}

func (o *otlpReceiver) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bodies[r.URL.Path] = append(o.bodies[r.URL.Path], body...)
}

func (o *otlpReceiver) spans(t *testing.T) (spans []*traces.Span) {
	var request collector.ExportTraceServiceRequest
	if err := proto.Unmarshal(o.bodies["/v1/traces"], &request); err != nil {
		t.Fatal(err)
	}
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			spans = append(spans, scope.Spans...)
		}
	}
	return spans
}

// path names a span and its ancestors, from the root.
func path(spans []*traces.Span, span *traces.Span) string {
	if len(span.ParentSpanId) == 0 {
		return span.Name
	}
	for _, parent := range spans {
		if bytes.Equal(parent.SpanId, span.ParentSpanId) && bytes.Equal(parent.TraceId, span.TraceId) {
			return path(spans, parent) + " > " + span.Name
		}
	}
	return "(lost) > " + span.Name
}

func TestTelemetryShowsTheWholeWayAndNoText(t *testing.T) {
	receiver := &otlpReceiver{bodies: map[string][]byte{}}
	endpoint := httptest.NewServer(receiver)
	defer endpoint.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.URL)
	metrics, shutdown, err := export.Setup(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	texts := testtext.Machine(t)
	post, textB := verdict.Post{Text: texts[0], Prompt: "Which zeppelin suits a marmot best?"}, texts[1]
	s := natstest.Start(t)
	node := startNode(t, s, scorer.NodeConfig{
		Engine: scorer.Options{NoScreen: true},
		LLM:    generator.Config{URL: llmtest.Start(t, llmtest.Say(textB)).URL, Model: "writer"},
	})
	f := forumOn(t, s.ClientURL(), time.Minute)
	if v := f.Score(t.Context(), post); !v.Final() || v.Label == verdict.Unscored {
		t.Fatalf("got %+v", v)
	}
	f.Score(t.Context(), post) // a hit in the verdict cache
	scraped := scrape(metrics)
	node.Close()
	if v := f.Score(t.Context(), post); v.Reason != verdict.Unavailable {
		t.Fatalf("without a scorer: got %+v", v)
	}
	natstest.Eventually(t, "the failure is counted", func() bool { return strings.Contains(scrape(metrics), "failed_open") })
	scraped += scrape(metrics)
	f.close()
	if err := shutdown(context.Background()); err != nil {
		t.Fatal(err)
	}

	t.Run("trace", func(t *testing.T) { expectWholeTrace(t, receiver.spans(t)) })
	t.Run("metrics", func(t *testing.T) { expectMetrics(t, scraped, receiver.bodies["/v1/metrics"]) })
	t.Run("no text", func(t *testing.T) {
		exported := strings.ToLower(string(receiver.bodies["/v1/traces"]) + string(receiver.bodies["/v1/metrics"]) + scraped)
		for _, text := range []string{post.Text, post.Prompt, textB} {
			words := strings.Fields(strings.ToLower(text))
			for i := range len(words) - 3 {
				for _, space := range []string{" ", "+", "%20"} {
					if phrase := strings.Join(words[i:i+4], space); strings.Contains(exported, phrase) {
						t.Fatalf("%q was exported", phrase)
					}
				}
			}
		}
	})
}

func scrape(metrics http.Handler) string {
	page := httptest.NewRecorder()
	metrics.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return page.Body.String()
}

func expectWholeTrace(t *testing.T, spans []*traces.Span) {
	call := slices.IndexFunc(spans, func(span *traces.Span) bool { return span.Name == "chat writer" })
	if call < 0 {
		t.Fatalf("none of %d spans is the LLM's", len(spans))
	}
	var paths []string
	attributes := map[string]string{}
	for _, span := range spans {
		if bytes.Equal(span.TraceId, spans[call].TraceId) {
			paths = append(paths, path(spans, span))
			for _, attribute := range span.Attributes {
				attributes[attribute.Key] = attribute.Value.GetStringValue()
			}
		}
	}
	const process = "POST /posts > byline.check > send byline.score > process byline.score > "
	for _, want := range []string{"byline.screen", "byline.encode", "byline.generate > chat writer"} {
		if !slices.Contains(paths, process+want) {
			t.Errorf("the trace lacks %s%s. It has:\n%s", process, want, strings.Join(paths, "\n"))
		}
	}
	for key, want := range map[string]string{"byline.cache.verdict": "miss", "byline.cache.textb": "miss", "messaging.system": "nats"} {
		if attributes[key] != want {
			t.Errorf("%s is %q, want %q", key, attributes[key], want)
		}
	}
}

func expectMetrics(t *testing.T, scraped string, overOTLP []byte) {
	for _, want := range []string{
		`byline_verdicts_total{byline_label="unscored",byline_reason="unavailable"} 1`,
		`byline_posts_total{byline_outcome="failed_open"} 1`,
		`byline_stage_duration_seconds_count{byline_stage="screen"} 1`,
		`byline_stage_duration_seconds_count{byline_stage="send"} 3`,
		`byline_cache_lookups_total{byline_cache="verdict",byline_result="hit"} 1`,
		`byline_llm_tokens_total{gen_ai_token_type="output"} `,
		`byline_scorer_queue_depth `,
		`byline_nats_disconnected 0`,
	} {
		if !strings.Contains(scraped, "\n"+want) {
			t.Errorf("Prometheus is not shown %s", want)
		}
	}
	for _, name := range []string{"byline.verdicts", "byline.stage.duration", "byline.cache.lookups", "byline.llm.tokens"} {
		if !bytes.Contains(overOTLP, []byte(name)) {
			t.Errorf("%s was not sent over OTLP", name)
		}
	}
	rules, err := os.ReadFile("../../deploy/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`byline_[a-z_]+`).FindAllString(string(rules), -1) {
		if !regexp.MustCompile(`\b` + name + `\b`).MatchString(scraped) {
			t.Errorf("the alert rules use %s, which is not exported", name)
		}
	}
}
