// Package client asks Byline's scorers for verdicts over NATS. It is pure Go and holds no model.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/byline-gateway/byline/internal/telemetry"
)

const (
	reconnectWait = 250 * time.Millisecond
	// A server that leaves three pings unanswered, or a write unread for as long, counts as down.
	pingInterval = 2 * time.Second
	// warnInterval spaces out the warnings about a fault that lasts.
	warnInterval = 10 * time.Second
)

// Config says how to reach NATS.
type Config struct {
	// URL names one or more servers, separated by commas. It may hold a user and password, or a
	// token. Default: nats://127.0.0.1:4222.
	URL string
	// Credentials is the path of a NATS .creds file. Default: none.
	Credentials string
	// TLSCert and TLSKey are the paths of a client certificate and its key, as PEM. Default: none.
	TLSCert, TLSKey string
	// TLSCA is the path of the PEM certificates that vouch for the server. Default: the system's.
	TLSCA string
	// Logger hears of lost connections and lost reports. Default: [slog.Default].
	Logger *slog.Logger
}

// Client is a [verdict.Scorer] that is safe for concurrent use.
type Client struct {
	conn     *nats.Conn
	ownsConn bool
	logger   *slog.Logger
	// connected mirrors the connection's state. Asking the connection takes a lock that it holds
	// while it dials or writes, which can be far longer than a budget.
	connected atomic.Bool

	exchange *exchange
	nodes    nodes
	outbox   *outbox
	stats    stats

	closed     chan struct{}
	closeOnce  sync.Once
	stopMetric func()
}

// Connect returns a client with a connection of its own. Only a faulty config is an error: if NATS
// is down or refuses it, the client logs that and keeps trying for ever.
func Connect(config Config) (*Client, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if (config.TLSCert == "") != (config.TLSKey == "") {
		return nil, errors.New("a NATS client certificate and its key must be given together")
	}
	conn, err := nats.Connect(cmp.Or(config.URL, nats.DefaultURL), config.options()...)
	if err != nil {
		return nil, fmt.Errorf("configure NATS: %w", withoutURL(err))
	}
	c := NewWithLogger(conn, config.Logger)
	c.ownsConn = true
	return c, nil
}

// New returns a client on a connection that stays the caller's to configure and to close.
func New(conn *nats.Conn) *Client { return NewWithLogger(conn, nil) }

// NewWithLogger is [New] with the logger that hears of lost reports and failing event handlers. Nil
// means [slog.Default].
func NewWithLogger(conn *nats.Conn, logger *slog.Logger) *Client {
	logger = cmp.Or(logger, slog.Default())
	c := &Client{conn: conn, logger: logger, stats: stats{conn: conn}, closed: make(chan struct{})}
	changes := conn.StatusChanged(nats.CONNECTED, nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	c.connected.Store(conn.IsConnected())
	go c.watch(changes)
	c.exchange = newExchange(conn, c.closed)
	c.outbox = newOutbox(c.store, logger, maxOutboxBytes)
	c.stopMetric = telemetry.Disconnected.Observe(func() int64 {
		if c.Connected() {
			return 0
		}
		return 1
	})
	return c
}

func (c *Client) watch(changes chan nats.Status) {
	defer c.conn.RemoveStatusListener(changes)
	for {
		select {
		case status := <-changes:
			c.connected.Store(status == nats.CONNECTED)
		case <-c.closed:
			c.connected.Store(false)
			return
		}
	}
}

// Conn returns the NATS connection.
func (c *Client) Conn() *nats.Conn { return c.conn }

// Connected reports whether the connection to NATS is up. It never blocks.
func (c *Client) Connected() bool { return c.connected.Load() }

// Close sends the reports that are left, giving up if JetStream takes none for a few seconds, and
// ends the client. Calls to [Client.Score] then give [verdict.Unavailable].
func (c *Client) Close() {
	c.closeOnce.Do(func() {
		c.outbox.close()
		close(c.closed)
		c.exchange.close()
		c.stopMetric()
		if c.ownsConn {
			c.conn.Close()
		}
	})
}

func (config Config) options() []nats.Option {
	logger, sometimes := config.Logger, rate.Sometimes{Interval: warnInterval}
	warn := func(message string, err error) {
		sometimes.Do(func() { logger.Warn(message, "error", err) })
	}
	connected := func(conn *nats.Conn) { logger.Info("connected to NATS", "server", conn.ConnectedAddr()) }
	options := []nats.Option{
		nats.Name("byline"),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectWait),
		nats.PingInterval(pingInterval),
		nats.FlusherTimeout(3 * pingInterval),
		nats.ReconnectOnFlusherError(),
		nats.NoCallbacksAfterClientClose(),
		nats.ConnectHandler(connected),
		nats.ReconnectHandler(connected),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			logger.Warn("lost NATS: posts are unscored until it is back", "error", err)
		}),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { warn("cannot connect to NATS: trying again", err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { warn("NATS reports an error", err) }),
	}
	if config.Credentials != "" {
		options = append(options, nats.UserCredentials(config.Credentials))
	}
	if config.TLSCert != "" {
		options = append(options, nats.ClientCert(config.TLSCert, config.TLSKey))
	}
	if config.TLSCA != "" {
		options = append(options, nats.RootCAs(config.TLSCA))
	}
	return options
}

// withoutURL keeps the password in a malformed URL out of the error.
func withoutURL(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the URL is malformed: it should look like nats://HOST:4222")
	}
	return err
}
