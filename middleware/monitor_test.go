package middleware_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/byline-gateway/byline/middleware"
)

func TestTraceAndMetrics(t *testing.T) {
	spans, reader := tracetest.NewSpanRecorder(), metric.NewManualReader()
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans)))
	otel.SetMeterProvider(metric.NewMeterProvider(metric.WithReader(reader)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	defer otel.SetTracerProvider(tracenoop.NewTracerProvider())
	defer otel.SetMeterProvider(metricnoop.NewMeterProvider())

	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	s := newSite(t, middleware.Config{Mode: middleware.Block})
	s.send("GET /", "")
	s.send("POST /posts?body=secret+"+machine, "", "Traceparent", "00-"+traceID+"-00f067aa0ba902b7-01")
	ended := tracetest.SpanStubsFromReadOnlySpans(spans.Ended())
	if len(ended) != 2 || ended[1].Name != "POST /posts" || ended[1].SpanContext.TraceID().String() != traceID ||
		ended[0].Name != "byline.check" || ended[0].Parent.SpanID() != ended[1].SpanContext.SpanID() {
		t.Fatalf("spans: %+v", ended)
	}
	if all := fmt.Sprintf("%+v", ended); strings.Contains(all, "secret") {
		t.Errorf("the post is in the trace: %s", all)
	}

	s.send("POST /posts", "body="+unavailable)
	s.send("POST /posts", "body="+unavailable)
	var collected metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	outcomes := map[string]int64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if sum, ok := m.Data.(metricdata.Sum[int64]); ok && m.Name == "byline.posts" {
				for _, point := range sum.DataPoints {
					outcome, _ := point.Attributes.Value("byline.outcome")
					outcomes[outcome.AsString()] = point.Value
				}
			}
		}
	}
	if !maps.Equal(outcomes, map[string]int64{"blocked": 1, "failed_open": 2}) {
		t.Errorf("counted %v", outcomes)
	}
}

func TestFailingOpenIsLoggedAtIntervals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		s := newSite(t, middleware.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		for range 101 {
			s.send("POST /posts", "body=secret+"+unavailable)
			time.Sleep(100 * time.Millisecond)
		}
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		if len(lines) != 2 || !strings.Contains(lines[1], "failing open") || !strings.HasSuffix(lines[1], "reason=unavailable posts=100") ||
			strings.Contains(log.String(), "secret") {
			t.Errorf("logged:\n%s", &log)
		}
	})
}
