// Package companion runs all that stands beside the middleware: NATS with JetStream and a scorer,
// unless they run elsewhere; the desk that keeps records and gets late verdicts; and the admin
// listener with the review page.
package companion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/admin"
	"github.com/byline-gateway/byline/internal/desk"
	"github.com/byline-gateway/byline/internal/embedded"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

// Config configures a companion.
type Config struct {
	// NATS names the operator's servers, which need JetStream. With no URL, a server and a scorer
	// are embedded.
	NATS client.Config
	// DataDir holds the embedded server's files. It is required with an embedded server.
	DataDir string
	// NATSListen is where the embedded server listens. Clients need the URL in DataDir/nats-url,
	// which is written once the scorer is ready, and beyond loopback also DataDir/nats-ca.pem.
	// Default: a free port on loopback.
	NATSListen string
	// NATSHosts are names for this machine, other than its own, by which clients reach NATSListen.
	NATSHosts []string
	// Node configures the embedded scorer.
	Node scorer.NodeConfig
	// Scorer answers in place of the embedded scorer's model, for tests. Default: none.
	Scorer verdict.Scorer

	// Admin is where the review page and the API listen. Default: nowhere.
	Admin string
	// Metrics is served at /metrics on Admin. Default: none.
	Metrics http.Handler
	// Rates apply to texts that are scored through Admin. Default: those of [verdict.Rates].
	Rates verdict.Rates
	// FirstToken gets the admin token that is made on first start. Default: it is logged.
	FirstToken func(secret string)

	// Retention is how long records are kept. Default: 30 days.
	Retention time.Duration
	// Replicas is the number of servers of a NATS cluster that hold each record. Default: 1.
	Replicas int
	// WebhookURL gets each [verdict.Event], signed with WebhookSecret. Default: none.
	WebhookURL, WebhookSecret string

	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

func (config Config) validate() error {
	var errs []error
	if config.NATS.URL == "" && config.DataDir == "" {
		errs = append(errs, errors.New("an embedded NATS server needs a data folder (--data-dir)"))
	}
	if config.Retention < 0 {
		errs = append(errs, fmt.Errorf("retention must be positive, but is %s", config.Retention))
	}
	if config.Replicas < 0 || config.Replicas > 5 || config.Replicas > 1 && config.NATS.URL == "" {
		errs = append(errs, fmt.Errorf("replicas must be 1, or up to 5 in a NATS cluster, but is %d", config.Replicas))
	}
	return errors.Join(append(errs, config.Rates.Validate())...)
}

// Companion is a running companion.
type Companion struct {
	config   Config
	client   *client.Client
	adminURL string
	closers  []func()
	closed   sync.Once
}

// Start returns when the companion is ready, or, if the operator's NATS is down, without waiting
// for it. ctx bounds only the start.
func Start(ctx context.Context, config Config) (*Companion, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.NATS.Logger = cmp.Or(config.NATS.Logger, config.Logger)
	config.Node.Logger = cmp.Or(config.Node.Logger, config.Logger)
	c := &Companion{config: config}
	if err := c.start(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Companion) start(ctx context.Context) error {
	config := c.config
	var webhook *desk.Webhook
	var err error
	if config.WebhookURL != "" {
		webhook, err = desk.NewWebhook(config.WebhookURL, config.WebhookSecret)
	}
	if err := errors.Join(err, config.validate()); err != nil {
		return err
	}
	listener, err := c.listen(ctx)
	if err != nil {
		return err
	}
	var server *embedded.Server
	if config.NATS.URL == "" {
		server, err = c.embed(ctx)
	} else {
		c.client, err = client.Connect(config.NATS)
	}
	if err != nil {
		return err
	}
	c.onClose(c.client.Close)

	records, err := store.New(c.client.Conn())
	if err != nil {
		return err
	}
	if config.NATS.URL != "" {
		// A cluster without a leader answers nothing, and posts must not wait for it.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
	}
	d, err := desk.Start(ctx, desk.Config{
		Client: c.client, Store: records, Webhook: webhook, FirstToken: c.firstToken, Logger: config.Logger,
		Settings: store.Settings{Retention: config.Retention, Replicas: config.Replicas},
	})
	if err != nil {
		return err
	}
	c.onClose(d.Close)
	if server != nil {
		server.Announce()
		config.Logger.Info("NATS is listening", "address", server.Addr(), "url_file", filepath.Join(config.DataDir, embedded.URLFile))
	}
	if listener != nil {
		c.serve(listener, admin.New(admin.Config{
			Store: records, Scorer: c.client, Rates: config.Rates, Metrics: config.Metrics, Logger: config.Logger,
		}))
	}
	return nil
}

// embed starts a NATS server and a scorer, and makes a client of them.
func (c *Companion) embed(ctx context.Context) (*embedded.Server, error) {
	config := c.config
	server, err := embedded.Start(embedded.Config{
		DataDir: config.DataDir, Listen: config.NATSListen, Hosts: config.NATSHosts, Logger: config.Logger,
	})
	if err != nil {
		return nil, err
	}
	c.onClose(server.Close)
	conn, err := server.Connect()
	if err != nil {
		return nil, err
	}
	c.onClose(conn.Close)
	if config.Scorer != nil {
		service, err := scorer.Serve(conn, config.Scorer, scorer.ServiceConfig{Logger: config.Logger})
		if err != nil {
			return nil, err
		}
		c.onClose(service.Close)
	} else {
		node, err := scorer.StartNode(ctx, conn, config.Node)
		if err != nil {
			return nil, err
		}
		c.onClose(node.Close)
	}
	c.client = client.NewWithLogger(conn, config.NATS.Logger)
	return server, nil
}

// listen comes first, so that a port in use is found before the first token is made.
func (c *Companion) listen(ctx context.Context) (net.Listener, error) {
	if c.config.Admin == "" {
		return nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.config.Admin)
	if err != nil {
		return nil, fmt.Errorf("admin listener: %w; choose another address with --admin", err)
	}
	c.onClose(func() { _ = listener.Close() }) // The server has closed it, if it came to that.
	c.adminURL = "http://" + listener.Addr().String()
	return listener, nil
}

func (c *Companion) serve(listener net.Listener, handler http.Handler) {
	logger := c.config.Logger
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the admin listener has stopped", "error", err)
		}
	}()
	c.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	})
	logger.Info("the review page is ready", "url", c.adminURL)
}

func (c *Companion) firstToken(secret string) {
	if c.config.FirstToken != nil {
		c.config.FirstToken(secret)
		return
	}
	c.config.Logger.Warn("made the first admin token, which is shown only this once (`byline token` makes others)", "token", secret)
}

func (c *Companion) onClose(f func()) { c.closers = append(c.closers, f) }

// Client scores posts and takes reports: give it to the middleware as its Scorer.
func (c *Companion) Client() *client.Client { return c.client }

// AdminURL is the address of the review page, or "" if there is no admin listener.
func (c *Companion) AdminURL() string { return c.adminURL }

// Close stores the reports that are left, and stops everything. Posts that still wait for a
// verdict get it after the next start.
func (c *Companion) Close() {
	c.closed.Do(func() {
		for _, f := range slices.Backward(c.closers) {
			f()
		}
	})
}
