// Command gateway is a small forum that mounts Byline's middleware, with NATS, a scorer and the
// review page in the same process. It has no logins, and forgets everything when it ends.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/middleware"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "address of the forum")
	admin := flag.String("admin", "127.0.0.1:8081", "address of the review page")
	mode := flag.String("mode", "annotate", "observe, annotate or block")
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelWarn)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *listen, middleware.Mode(*mode), companion.Config{Admin: *admin}, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, listen string, mode middleware.Mode, config companion.Config, out io.Writer) (err error) {
	// A real forum keeps its data folder, or runs `byline serve` beside it and embeds nothing.
	if config.DataDir, err = os.MkdirTemp("", "byline-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(config.DataDir)
	var token string
	config.FirstToken = func(secret string) { token = secret }
	byline, err := companion.Start(ctx, config)
	if err != nil {
		return err
	}
	defer byline.Close()

	// Mount Byline: say where the posts are, and who may read them.
	e := echo.New()
	guard, err := middleware.New(middleware.Config{Mode: mode, Markup: "plain", Scorer: byline.Client(), Routes: []middleware.Route{
		{Path: "/threads", Text: []string{"body"}, Title: []string{"title"}, Public: true},
		{Path: "/threads/:id/replies", Text: []string{"body"}, Public: true},
	}})
	if err != nil {
		return err
	}
	defer guard.Close()
	e.Use(guard.Echo)

	// Hear of verdicts that come after a post was saved, and of moderators' decisions.
	board := &board{}
	stop, err := byline.Client().OnEvent("forum", board.update)
	if err != nil {
		return err
	}
	defer stop()

	// Only a demo may show everyone a link that signs in to the review page.
	reviewURL := byline.AdminURL() + "/byline/login#" + token
	(&site{board: board, reviewURL: reviewURL}).routes(e)

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with -listen", err)
	}
	server := &http.Server{Handler: http.NewCrossOriginProtection().Handler(e), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	forumURL := "http://" + listener.Addr().String()
	if err := seed(ctx, forumURL); err != nil {
		return err
	}
	fmt.Fprintf(out, "Forum:        %s\nReview page:  %s\nStop with Ctrl-C.\n", forumURL, reviewURL)
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}
