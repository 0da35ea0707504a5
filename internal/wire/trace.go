package wire

import (
	"context"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// TraceHeader returns the message headers that carry the trace of ctx, or nil if it has none.
// Baggage, which a poster can supply, stays behind.
func TraceHeader(ctx context.Context) map[string][]string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	header := carrier{}
	propagation.TraceContext{}.Inject(ctx, header)
	return header
}

// WithTrace returns a context that continues the trace in a message's headers.
func WithTrace(ctx context.Context, header map[string][]string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, carrier(header))
}

// carrier ignores case. NATS headers do not, and some servers change the case of traceparent.
type carrier map[string][]string

func (c carrier) Get(key string) string {
	for name, values := range c {
		if len(values) > 0 && strings.EqualFold(name, key) {
			return values[0]
		}
	}
	return ""
}

func (c carrier) Set(key, value string) { c[key] = []string{value} }

func (c carrier) Keys() []string { return slices.Collect(maps.Keys(c)) }
