// Package telemetry names Byline's spans and metrics. It uses the global OpenTelemetry providers,
// so it does next to nothing until the program sets them. Nothing here takes a post's text.
package telemetry

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/byline-gateway/byline/verdict"
)

const scope = "github.com/byline-gateway/byline"

// stageBuckets run from a screened post to a slow LLM, with an edge at the default budget.
var stageBuckets = []float64{
	0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.5, 1, 2.5, 10, 60,
}

type instruments struct {
	tracers trace.TracerProvider
	meters  metric.MeterProvider

	tracer                                      trace.Tracer
	stages                                      metric.Float64Histogram
	verdicts, answers, retries, lookups, tokens metric.Int64Counter
}

var cached atomic.Pointer[instruments]

// current returns the instruments of the global providers, which a program may set at any time.
func current() *instruments {
	tracers, meters := otel.GetTracerProvider(), otel.GetMeterProvider()
	if in := cached.Load(); in != nil && in.tracers == tracers && in.meters == meters {
		return in
	}
	meter := meters.Meter(scope)
	counter := func(name, unit, description string) metric.Int64Counter {
		return usable(meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	in := &instruments{
		tracers: tracers,
		meters:  meters,
		tracer:  tracers.Tracer(scope),
		stages: usable(meter.Float64Histogram("byline.stage.duration", metric.WithUnit("s"),
			metric.WithDescription("Time that a post spent in a stage."),
			metric.WithExplicitBucketBoundaries(stageBuckets...))),
		verdicts: counter("byline.verdicts", "{post}", "Verdicts that a gateway acted on."),
		answers:  counter("byline.scorer.answers", "{request}", "Answers that a scorer node gave."),
		retries:  counter("byline.retries", "{request}", "Posts that were sent again, to another node."),
		lookups:  counter("byline.cache.lookups", "{lookup}", "Cache lookups."),
		tokens:   counter("byline.llm.tokens", "{token}", "Tokens that the LLM read and wrote."),
	}
	cached.Store(in)
	return in
}

// usable passes an error to OpenTelemetry's handler. The API returns a working value even then.
func usable[T any](value T, err error) T {
	if err != nil {
		otel.Handle(err)
	}
	return value
}

// labels holds up to two attributes as name, value, name, value. Their values come from small sets.
type labels [4]string

var labelOptions sync.Map // labels to metric.MeasurementOption

// option saves sorting and hashing an attribute set for each measurement.
func (l labels) option() metric.MeasurementOption {
	if option, ok := labelOptions.Load(l); ok {
		return option.(metric.MeasurementOption)
	}
	attributes := []attribute.KeyValue{attribute.String(l[0], l[1])}
	if l[3] != "" {
		attributes = append(attributes, attribute.String(l[2], l[3]))
	}
	option := metric.WithAttributes(attributes...)
	labelOptions.Store(l, option)
	return option
}

func (l labels) add(ctx context.Context, counter metric.Int64Counter, n int) {
	if counter.Enabled(ctx) {
		counter.Add(ctx, int64(n), l.option())
	}
}

func (in *instruments) recordStage(ctx context.Context, name string, start time.Time) {
	if in.stages.Enabled(ctx) {
		in.stages.Record(ctx, time.Since(start).Seconds(), labels{"byline.stage", name}.option())
	}
}

// Stage opens the span byline.NAME. The function ends it and records the stage's time.
func Stage(ctx context.Context, name string) (context.Context, func()) {
	in, start := current(), time.Now()
	ctx, span := in.tracer.Start(ctx, "byline."+name)
	return ctx, func() {
		in.recordStage(ctx, name, start)
		span.End()
	}
}

// Verdict counts a verdict that a gateway acts on, and describes it on the span of ctx.
func Verdict(ctx context.Context, v verdict.Verdict) {
	outcome(v).add(ctx, current().verdicts, 1)
	describe(trace.SpanFromContext(ctx), v)
}

func outcome(v verdict.Verdict) labels {
	return labels{"byline.label", string(v.Label), "byline.reason", string(v.Reason)}
}

func describe(span trace.Span, v verdict.Verdict) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(attribute.String("byline.id", v.ID), attribute.String("byline.label", string(v.Label)))
	if v.Label != verdict.Unscored {
		span.SetAttributes(
			attribute.String("byline.reference", string(v.Reference)),
			attribute.String("byline.model", v.Model),
			attribute.Int("byline.words", v.Words),
			attribute.Bool("byline.provisional", v.Provisional),
		)
		return
	}
	span.SetAttributes(attribute.String("byline.reason", string(v.Reason)))
	if v.Reason.Transient() {
		span.SetAttributes(attribute.String("error.type", string(v.Reason)))
		span.SetStatus(codes.Error, "the post was not scored")
	}
}

// CacheLookup counts a lookup in the named cache, and notes its result on the span of ctx.
func CacheLookup(ctx context.Context, cache string, hit bool) {
	result := "miss"
	if hit {
		result = "hit"
	}
	labels{"byline.cache", cache, "byline.result", result}.add(ctx, current().lookups, 1)
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.SetAttributes(attribute.String("byline.cache."+cache, result))
	}
}

// Tokens counts what one LLM call read and wrote, and notes it on the span of ctx.
func Tokens(ctx context.Context, input, output int) {
	tokens := current().tokens
	labels{"gen_ai.token.type", "input"}.add(ctx, tokens, input)
	labels{"gen_ai.token.type", "output"}.add(ctx, tokens, output)
	trace.SpanFromContext(ctx).SetAttributes(
		attribute.Int("gen_ai.usage.input_tokens", input),
		attribute.Int("gen_ai.usage.output_tokens", output),
	)
}
