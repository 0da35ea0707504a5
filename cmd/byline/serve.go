package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/proxy"
	"github.com/byline-gateway/byline/internal/telemetry/export"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/scorer"
)

func init() {
	register("serve", "Stand in front of a forum, and serve the review page.", &serveCommand{})
}

type serveCommand struct {
	Upstream       string        `placeholder:"URL" help:"The forum, as http://HOST:PORT, https://HOST or unix:PATH. Without it there is no proxy."`
	Preset         string        `placeholder:"NAME" help:"The forum's platform: discourse, flarum, gitea, lemmy, mastodon, nodebb, phpbb or wordpress."`
	Config         string        `type:"path" placeholder:"FILE" help:"YAML file of routes and policy, read again on SIGHUP. Flags outrank it."`
	Listen         string        `default:":8080" placeholder:"ADDR" help:"Address of the proxy. Default: ${default}."`
	Mode           string        `placeholder:"MODE" help:"observe, annotate or block. Default: annotate."`
	Budget         time.Duration `placeholder:"TIME" help:"How long a post waits for its verdict. Default: 200ms."`
	FailClosed     bool          `help:"Refuse a post that gets no verdict in time."`
	TrustedProxies []string      `default:"127.0.0.0/8,::1" placeholder:"CIDR" help:"Proxies whose X-Forwarded-* headers are believed, or none. Default: ${default}."`
	Check          bool          `help:"Check the proxy's settings, and exit."`
	Review         reviewFlags   `embed:""`
	NATS           natsFlags     `embed:""`
	Engine         engineFlags   `embed:""`
	LLM            llmFlags      `embed:""`
}

func (*serveCommand) Help() string {
	return `NATS and a scorer run in this process, unless --nats names a server: the model and LLM flags then belong
to each byline scorer. Without --upstream, this is the one
companion process that an app with the Go middleware needs.

Examples:
  byline serve --upstream http://127.0.0.1:3000 --preset gitea --mode observe
  byline serve --upstream unix:/run/forum.sock --config byline.yaml
  byline serve --data-dir /var/lib/byline`
}

func (c *serveCommand) Validate() error {
	hasRoutes := c.Preset != "" || c.Config != ""
	switch {
	case c.Upstream != "" && !hasRoutes:
		return errors.New("--upstream needs --preset or --config, to know how the forum posts")
	case c.Upstream == "" && !c.Check && (hasRoutes || c.Mode != "" || c.Budget != 0 || c.FailClosed):
		return errors.New("--preset, --config, --mode, --budget and --fail-closed need --upstream; a Go app sets them in middleware.Config")
	default:
		return nil
	}
}

// policy reads the configuration file, if there is one, and puts the flags over it.
func (c *serveCommand) policy() (middleware.Config, error) {
	flags := func(config *middleware.Config) {
		config.Preset = cmp.Or(c.Preset, config.Preset)
		config.Mode = cmp.Or(middleware.Mode(c.Mode), config.Mode)
		config.Budget = cmp.Or(c.Budget, config.Budget)
		config.FailClosed = c.FailClosed || config.FailClosed
	}
	if c.Config != "" {
		return middleware.LoadConfig(c.Config, flags)
	}
	var config middleware.Config
	flags(&config)
	return config, config.Validate()
}

// proxySettings are all that the proxy needs apart from a scorer.
type proxySettings struct {
	policy   middleware.Config
	trusted  proxy.Trusted
	upstream http.Handler
}

func (c *serveCommand) proxySettings() (s proxySettings, err error) {
	var trustedErr, upstreamErr error
	s.policy, err = c.policy()
	if s.trusted, trustedErr = proxy.ParseTrusted(c.TrustedProxies); trustedErr != nil {
		trustedErr = fmt.Errorf("--trusted-proxies: %w", trustedErr)
	}
	if c.Upstream != "" {
		if s.upstream, upstreamErr = proxy.Upstream(c.Upstream, slog.Default()); upstreamErr != nil {
			upstreamErr = fmt.Errorf("--upstream: %w", upstreamErr)
		}
	}
	return s, errors.Join(err, trustedErr, upstreamErr)
}

func (c *serveCommand) Run(ctx context.Context) (err error) {
	var settings proxySettings
	if c.Upstream != "" || c.Check {
		if settings, err = c.proxySettings(); err != nil {
			return settingsError{err}
		}
	}
	if c.Check {
		fmt.Println("The proxy's settings are valid.")
		return nil
	}
	if c.NATS.NATS != "" && (c.Engine.Model != "" || c.Engine.NoScreen || c.LLM.LLMURL != "") {
		slog.Warn("with --nats this process scores nothing: give --model, --no-screen and --llm-url to each byline scorer")
	}
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	metrics, stopTelemetry, err := export.Setup(ctx)
	if err != nil {
		return err
	}
	defer export.Finish(stopTelemetry)
	config := companion.Config{
		Node: scorer.NodeConfig{Engine: c.Engine.options(), LLM: c.LLM.config(), Budget: settings.policy.Budget},
		NATS: c.NATS.config(), Metrics: metrics, Rates: settings.policy.Rates,
	}
	c.Review.apply(&config)
	beside, err := companion.Start(ctx, config)
	if err != nil {
		return err
	}
	defer beside.Close()
	if c.Upstream == "" {
		<-ctx.Done()
		return nil
	}
	settings.policy.Scorer = beside.Client()
	return c.proxy(ctx, settings, hangUps)
}

func (c *serveCommand) proxy(ctx context.Context, settings proxySettings, hangUps <-chan os.Signal) error {
	guard, err := middleware.New(settings.policy)
	if err != nil {
		return err
	}
	defer guard.Close()
	// Only now does the port open, so that until now nginx has sent posts straight to the forum.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	go func() {
		for {
			select {
			case <-hangUps:
				c.reload(guard)
			case <-ctx.Done():
				return
			}
		}
	}()
	slog.Info("the proxy is ready", "address", listener.Addr(), "mode", cmp.Or(settings.policy.Mode, middleware.Annotate))
	return proxy.Serve(ctx, listener, proxy.Front(settings.trusted, guard.Handler(settings.upstream)), slog.Default())
}

func (c *serveCommand) reload(guard *middleware.Guard) {
	policy, err := c.policy()
	if err == nil {
		err = guard.Reload(policy)
	}
	if err != nil {
		slog.Error("keeping the old configuration", "error", err)
		return
	}
	slog.Info("reloaded the configuration")
}
