package middleware

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/byline-gateway/byline/verdict"
)

const (
	scope = "github.com/byline-gateway/byline/middleware"
	// warnInterval spaces out the warnings about a fault that lasts.
	warnInterval = 10 * time.Second
)

// outcome is what became of a post.
type outcome string

const (
	passed         outcome = "passed"
	observed       outcome = "observed"
	blocked        outcome = "blocked"
	refused        outcome = "refused"
	failedOpen     outcome = "failed_open"
	failedClosed   outcome = "failed_closed"
	skippedTrusted outcome = "skipped_trusted"
	skippedPrivate outcome = "skipped_private"
)

func (o outcome) refuses() bool { return o == blocked || o == refused || o == failedClosed }
func (o outcome) skips() bool   { return o == skippedTrusted || o == skippedPrivate }

// monitor shows the guard's work in traces, metrics and the log.
type monitor struct {
	logger *slog.Logger
	tracer trace.Tracer
	posts  metric.Int64Counter

	failures             atomic.Int64
	warnScorer, warnDisk rate.Sometimes
}

func newMonitor(logger *slog.Logger) *monitor {
	posts, err := otel.Meter(scope).Int64Counter("byline.posts", metric.WithUnit("{post}"),
		metric.WithDescription("Posts on guarded routes, by what became of them."))
	if err != nil {
		otel.Handle(err) // The counter works all the same.
	}
	return &monitor{
		logger: logger, tracer: otel.Tracer(scope), posts: posts,
		warnScorer: rate.Sometimes{Interval: warnInterval}, warnDisk: rate.Sometimes{Interval: warnInterval},
	}
}

// span opens the HTTP server span, unless the app has its own. It names the route's pattern and
// never the URL, whose query can hold a post.
func (m *monitor) span(r *http.Request, route string) (context.Context, func(status int)) {
	ctx := r.Context()
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, func(int) {}
	}
	ctx = otel.GetTextMapPropagator().Extract(ctx, propagation.HeaderCarrier(r.Header))
	ctx, span := m.tracer.Start(ctx, r.Method+" "+route, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("http.request.method", r.Method), attribute.String("http.route", route)))
	return ctx, func(status int) {
		if status != 0 {
			span.SetAttributes(attribute.Int("http.response.status_code", status))
		}
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

func (m *monitor) count(ctx context.Context, result outcome, reason verdict.Reason) {
	which := attribute.String("byline.outcome", string(result))
	trace.SpanFromContext(ctx).SetAttributes(which)
	if m.posts.Enabled(ctx) {
		m.posts.Add(ctx, 1, metric.WithAttributes(which))
	}
	if !reason.Transient() {
		return
	}
	m.failures.Add(1)
	m.warnScorer.Do(func() {
		message := "failing open: posts go on without a verdict"
		if result == failedClosed {
			message = "failing closed: posts without a verdict are refused"
		}
		m.logger.Warn(message, "reason", reason, "posts", m.failures.Swap(0))
	})
}

func (m *monitor) spoolFailed(err error) {
	if err != nil {
		m.warnDisk.Do(func() {
			m.logger.Warn("cannot spool uploads: their posts are judged after they are saved", "error", err)
		})
	}
}
