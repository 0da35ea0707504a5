package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/telemetry/export"
	"github.com/byline-gateway/byline/scorer"
)

const defaultScorerAdmin = "127.0.0.1:9464"

func init() {
	register("scorer", "Run one scorer node. Start more to scale out.", &scorerCommand{})
}

type scorerCommand struct {
	Admin  string        `help:"Address for /healthz, /readyz and /metrics. Default: 127.0.0.1:9464, or a free port if that is taken." placeholder:"HOST:PORT"`
	Budget time.Duration `help:"The gateways' budget, if it is above a second. Requests with more time give way to live posts." default:"200ms"`

	natsFlags
	engineFlags
	llmFlags
}

func (*scorerCommand) Help() string {
	return `Loads the model, joins the scorers' queue group on NATS (default: nats://127.0.0.1:4222) and answers
gateways. It starts while NATS is down, and reconnects for ever. SIGTERM makes it leave the group and
answer the posts that it has. OTEL_* variables turn on traces and metrics over OTLP.

Any node may get any post, so give them all the same --model and LLM flags, also the one in byline serve.

Examples:

	BYLINE_NATS=$(cat /var/lib/byline/nats-url) byline scorer --model our-model
	byline scorer --nats tls://nats.internal:4222 --nats-creds scorer.creds --admin :9464`
}

func (c *scorerCommand) Run(ctx context.Context) error {
	metrics, stopTelemetry, err := export.Setup(ctx)
	if err != nil {
		return err
	}
	defer export.Finish(stopTelemetry)

	var node atomic.Pointer[scorer.Node]
	listener, err := c.listen()
	if err != nil {
		return fmt.Errorf("--admin: %w", err)
	}
	admin := &http.Server{Handler: scorerAdmin(metrics, &node), ReadHeaderTimeout: 10 * time.Second}
	defer admin.Close()
	failed := make(chan error, 1)
	go func() { failed <- admin.Serve(listener) }()
	slog.Info("serving health and metrics", "admin", "http://"+listener.Addr().String())

	connection, err := client.Connect(c.natsFlags.config())
	if err != nil {
		return err
	}
	defer connection.Close()
	started, err := scorer.StartNode(ctx, connection.Conn(),
		scorer.NodeConfig{Engine: c.options(), LLM: c.llmFlags.config(), Budget: c.Budget})
	if err != nil {
		return err
	}
	defer started.Close()
	node.Store(started)
	go func() {
		if models := modelsInUse(connection.Conn()); len(models) > 1 {
			slog.Warn("the scorers have different models, so a post's verdict depends on which one gets it: "+
				"unless you are swapping the model, give them all the same --model", "models", models)
		}
	}()

	select {
	case <-ctx.Done():
		slog.Info("draining")
		return nil
	case err := <-failed:
		return fmt.Errorf("--admin: %w", err)
	}
}

// modelsInUse lists the models of the scorers that answer within a second.
func modelsInUse(conn *nats.Conn) []string {
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil
	}
	defer replies.Unsubscribe()                                             //nolint:errcheck // It fails only on a closed connection.
	ping, _ := micro.ControlSubject(micro.PingVerb, scorer.ServiceName, "") // Only an id without a name is an error.
	models := map[string]bool{}
	for err = conn.PublishRequest(ping, replies.Subject, nil); err == nil; {
		var reply *nats.Msg
		var node micro.Ping
		if reply, err = replies.NextMsg(time.Second); err == nil && json.Unmarshal(reply.Data, &node) == nil {
			models[node.Metadata["model"]] = true
		}
	}
	return slices.Sorted(maps.Keys(models))
}

// listen lets several nodes share a machine without any flag.
func (c *scorerCommand) listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", cmp.Or(c.Admin, defaultScorerAdmin))
	if err != nil && c.Admin == "" {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	return listener, err
}

// scorerAdmin stays healthy while NATS is down, since a restart would not help.
func scorerAdmin(metrics http.Handler, node *atomic.Pointer[scorer.Node]) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch n := node.Load(); {
		case n == nil:
			http.Error(w, "loading the model", http.StatusServiceUnavailable)
		case !n.Ready():
			http.Error(w, "draining, or not connected to NATS", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	return mux
}
