package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

var (
	sendOptions    = messaging("send", trace.SpanKindClient)
	processOptions = messaging("process", trace.SpanKindConsumer)
)

func messaging(operation string, kind trace.SpanKind) []trace.SpanStartOption {
	return []trace.SpanStartOption{trace.WithSpanKind(kind), trace.WithAttributes(
		attribute.String("messaging.system", "nats"),
		attribute.String("messaging.operation.name", operation),
		attribute.String("messaging.operation.type", operation),
		attribute.String("messaging.destination.name", wire.ScoreSubject),
	)}
}

// Send opens the span that covers a client's wait for a verdict. The function ends it.
func Send(ctx context.Context) (context.Context, func(verdict.Verdict)) {
	in, start := current(), time.Now()
	ctx, span := in.tracer.Start(ctx, "send "+wire.ScoreSubject, sendOptions...)
	return ctx, func(v verdict.Verdict) {
		in.recordStage(ctx, "send", start)
		describe(span, v)
		span.End()
	}
}

// Retry counts a post that is sent again, and notes the cause on the span of ctx.
func Retry(ctx context.Context, cause string) {
	labels{"byline.cause", cause}.add(ctx, current().retries, 1)
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.AddEvent("byline.retry", trace.WithAttributes(attribute.String("byline.cause", cause)))
	}
}

// Process opens the span that covers a node's work on a request. The function ends it and counts
// the answer.
func Process(ctx context.Context, node string) (context.Context, func(verdict.Verdict)) {
	in, start := current(), time.Now()
	ctx, span := in.tracer.Start(ctx, "process "+wire.ScoreSubject, processOptions...)
	if span.IsRecording() {
		span.SetAttributes(attribute.String("byline.node", node))
	}
	return ctx, func(v verdict.Verdict) {
		in.recordStage(ctx, "process", start)
		outcome(v).add(ctx, in.answers, 1)
		describe(span, v)
		span.End()
	}
}
