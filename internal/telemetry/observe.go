package telemetry

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
)

// Reading is a metric whose value is asked for when metrics are collected.
type Reading struct {
	name, unit, description string
	onlyRises               bool
}

// The readings.
var (
	QueueDepth     = Reading{"byline.scorer.queue.depth", "{post}", "Posts that a node holds and has not answered.", false}
	Disconnected   = Reading{"byline.nats.disconnected", "{connection}", "Connections to NATS that are down.", false}
	OutboxSize     = Reading{"byline.outbox.size", "By", "Reports that JetStream has yet to store.", false}
	DroppedReports = Reading{"byline.outbox.dropped", "{report}", "Reports that were given up.", true}
)

// Observe supplies the reading until stop is called. The values of several observers add up.
func (r Reading) Observe(read func() int64) (stop func()) {
	meter := otel.Meter(scope)
	unit, description := metric.WithUnit(r.unit), metric.WithDescription(r.description)
	var instrument metric.Int64Observable
	if r.onlyRises {
		instrument = usable(meter.Int64ObservableCounter(r.name, unit, description))
	} else {
		instrument = usable(meter.Int64ObservableUpDownCounter(r.name, unit, description))
	}
	registration := usable(meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(instrument, read())
		return nil
	}, instrument))
	return func() {
		if err := registration.Unregister(); err != nil {
			otel.Handle(err)
		}
	}
}
