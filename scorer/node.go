package scorer

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/generator"
)

// NodeConfig describes a scorer node. The zero value runs the built-in model without an LLM.
type NodeConfig struct {
	Engine Options
	// LLM writes Text B. Default: none.
	LLM generator.Config
	// Budget is [ServiceConfig.Budget].
	Budget time.Duration
	// Logger defaults to [slog.Default]. It is never given a post's text.
	Logger *slog.Logger
}

// Node is a whole scorer: an [Engine] in a [Pipeline] behind a [Service].
type Node struct {
	engine    *Engine
	pipeline  *Pipeline
	service   *Service
	closeOnce sync.Once
}

// StartNode loads the model, and only then joins the queue group. The connection may be down for
// now, and stays the caller's. The node runs until [Node.Close], whatever becomes of ctx.
func StartNode(ctx context.Context, conn *nats.Conn, config NodeConfig) (*Node, error) {
	logger := cmp.Or(config.Logger, slog.Default())
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, fmt.Errorf("set up JetStream: %w", err)
	}
	engine, err := Open(config.Engine)
	if err != nil {
		return nil, err
	}
	pipeline, err := NewPipeline(ctx, engine, PipelineConfig{LLM: config.LLM, JetStream: js, Logger: logger})
	if err != nil {
		engine.Close()
		return nil, err
	}
	service, err := Serve(conn, pipeline, ServiceConfig{
		Workers: engine.Workers(),
		Budget:  config.Budget,
		Model:   engine.Model(),
		Device:  engine.Device(),
		Logger:  logger,
	})
	if err != nil {
		pipeline.Close()
		engine.Close()
		return nil, err
	}
	logger.Info("scorer started",
		"node", service.ID(), "model", engine.Model(), "device", engine.Device(), "workers", engine.Workers())
	return &Node{engine: engine, pipeline: pipeline, service: service}, nil
}

// Ready reports whether requests can reach the node.
func (n *Node) Ready() bool { return n.service.Ready() }

// Close leaves the queue group, answers the requests that had arrived, and frees the model.
func (n *Node) Close() {
	n.closeOnce.Do(func() {
		n.service.Close()
		n.pipeline.Close()
		n.engine.Close()
	})
}
