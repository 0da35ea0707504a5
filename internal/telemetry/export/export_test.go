package export

import (
	"context"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	metrics "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traces "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/byline-gateway/byline/internal/telemetry"
)

// setEnv gives the test these OTEL_* variables and no others.
func setEnv(t *testing.T, settings string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func TestNothingIsSentWithoutAnEndpoint(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318 "
	for _, test := range []struct{ env, traces, metrics string }{
		{"", "", ""},
		{"TRACES_EXPORTER=otlp METRICS_EXPORTER=otlp EXPORTER_OTLP_PROTOCOL=grpc", "", ""},
		{endpoint, overHTTP, overHTTP},
		{endpoint + "EXPORTER_OTLP_METRICS_PROTOCOL=grpc", overHTTP, overGRPC},
		{endpoint + "TRACES_EXPORTER=none METRICS_EXPORTER=prometheus", "", ""},
		{endpoint + "METRICS_EXPORTER=prometheus,otlp", overHTTP, overHTTP},
		{"EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:4318/v1/traces", overHTTP, ""},
	} {
		setEnv(t, test.env)
		for signal, want := range map[string]string{"TRACES": test.traces, "METRICS": test.metrics} {
			if got, err := protocol(signal); got != want || err != nil {
				t.Errorf("%s with %q: got %q, %v; want %q", signal, test.env, got, err, want)
			}
		}
	}
}

func TestASettingThatCannotBeMetIsAnError(t *testing.T) {
	for env, want := range map[string]string{
		"TRACES_EXPORTER=zipkin": "OTEL_TRACES_EXPORTER",
		"EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318 EXPORTER_OTLP_PROTOCOL=http/json": "OTEL_EXPORTER_OTLP_PROTOCOL",
	} {
		setEnv(t, env)
		if _, _, err := Setup(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v", env, err)
		}
	}
}

type traceReceiver struct {
	traces.UnimplementedTraceServiceServer
	got atomic.Value
}

func (r *traceReceiver) Export(_ context.Context, request *traces.ExportTraceServiceRequest) (*traces.ExportTraceServiceResponse, error) {
	r.got.Store(request.String())
	return &traces.ExportTraceServiceResponse{}, nil
}

type metricReceiver struct {
	metrics.UnimplementedMetricsServiceServer
	got atomic.Value
}

func (r *metricReceiver) Export(_ context.Context, request *metrics.ExportMetricsServiceRequest) (*metrics.ExportMetricsServiceResponse, error) {
	r.got.Store(request.String())
	return &metrics.ExportMetricsServiceResponse{}, nil
}

func TestGRPC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	collector, spans, measures := grpc.NewServer(), &traceReceiver{}, &metricReceiver{}
	traces.RegisterTraceServiceServer(collector, spans)
	metrics.RegisterMetricsServiceServer(collector, measures)
	go func() { _ = collector.Serve(listener) }()
	defer collector.Stop()

	for _, disabled := range []string{"true", "false"} {
		setEnv(t, "SDK_DISABLED="+disabled+" SERVICE_NAME=my-forum EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_ENDPOINT=http://"+listener.Addr().String())
		_, shutdown, err := Setup(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		_, end := telemetry.Stage(t.Context(), "screen")
		end()
		if err := shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
		for want, received := range map[string]any{"byline.screen": spans.got.Load(), "byline.stage.duration": measures.got.Load()} {
			got, _ := received.(string)
			if sent := strings.Contains(got, want) && strings.Contains(got, "my-forum"); sent != (disabled == "false") {
				t.Errorf("with OTEL_SDK_DISABLED=%s, %s arrived as %q", disabled, want, got)
			}
		}
	}
}
