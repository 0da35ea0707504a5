// Package export sets up the OpenTelemetry SDK from the standard OTEL_* variables. Nothing is sent
// anywhere unless they name an endpoint.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	overHTTP = "http/protobuf"
	overGRPC = "grpc"
)

// Setup installs the global providers. It returns a handler that serves the metrics to Prometheus,
// and a function that sends what is left and stops.
func Setup(ctx context.Context) (metrics http.Handler, shutdown func(context.Context) error, err error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return metrics, func(context.Context) error { return nil }, nil
	}

	traceProtocol, traceErr := protocol("TRACES")
	metricProtocol, metricErr := protocol("METRICS")
	service, serviceErr := describeService(ctx)
	if err := cmp.Or(traceErr, metricErr, serviceErr); err != nil {
		return nil, nil, err
	}
	meters, err := newMeterProvider(ctx, service, registry, metricProtocol)
	if err != nil {
		return nil, nil, fmt.Errorf("set up metrics: %w", err)
	}
	shutdown = meters.Shutdown
	if traceProtocol != "" {
		tracers, err := newTracerProvider(ctx, service, traceProtocol)
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("set up traces: %w", err), meters.Shutdown(ctx))
		}
		otel.SetTracerProvider(tracers)
		shutdown = func(ctx context.Context) error { return errors.Join(tracers.Shutdown(ctx), meters.Shutdown(ctx)) }
	}
	otel.SetMeterProvider(meters)
	otel.SetTextMapPropagator(propagation.TraceContext{})
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("telemetry failed", "error", err) }))
	return metrics, shutdown, nil
}

// Finish calls the shutdown function of [Setup]. A collector that is down delays the program's end
// by a few seconds, and does not make it fail.
func Finish(shutdown func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// protocol says how a signal, TRACES or METRICS, is sent. It returns "" if it is not.
func protocol(signal string) (string, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	variable := "OTEL_" + signal + "_EXPORTER"
	otlp := false
	for exporter := range strings.SplitSeq(cmp.Or(os.Getenv(variable), "otlp"), ",") {
		switch exporter = strings.TrimSpace(exporter); {
		case exporter == "otlp":
			otlp = true
		case exporter == "none", exporter == "prometheus" && signal == "METRICS":
		default:
			return "", fmt.Errorf("%s names the exporter %q: use otlp or none", variable, exporter)
		}
	}
	if !otlp || setting("ENDPOINT") == "" {
		return "", nil
	}
	name := cmp.Or(setting("PROTOCOL"), overHTTP)
	if name != overHTTP && name != overGRPC {
		return "", fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: use %s or %s", name, overHTTP, overGRPC)
	}
	return name, nil
}

// describeService leaves out the command line, which can hold a password.
func describeService(ctx context.Context) (*resource.Resource, error) {
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "byline")),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithProcessPID(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return service, nil
}

func newMeterProvider(
	ctx context.Context, service *resource.Resource, registry *prometheus.Registry, protocol string,
) (*metric.MeterProvider, error) {
	scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	var exporter metric.Exporter
	switch protocol {
	case overHTTP:
		exporter, err = otlpmetrichttp.New(ctx)
	case overGRPC:
		exporter, err = otlpmetricgrpc.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	options := []metric.Option{metric.WithResource(service), metric.WithReader(scraped)}
	if exporter != nil {
		options = append(options, metric.WithReader(metric.NewPeriodicReader(exporter)))
	}
	return metric.NewMeterProvider(options...), nil
}

func newTracerProvider(ctx context.Context, service *resource.Resource, protocol string) (*trace.TracerProvider, error) {
	var exporter trace.SpanExporter
	var err error
	if protocol == overGRPC {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	return trace.NewTracerProvider(trace.WithResource(service), trace.WithBatcher(exporter)), nil
}
