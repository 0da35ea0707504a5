package companion_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/verdict"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "byline")
	check(err)
	defer os.RemoveAll(dir)
	byline, err := companion.Start(context.Background(), companion.Config{
		DataDir: dir,
		Scorer:  &middlewaretest.Scorer{}, // Without this line, the built-in model judges.
		Logger:  slog.New(slog.DiscardHandler),
	})
	check(err)
	defer byline.Close()

	events := make(chan verdict.Event, 1)
	stop, err := byline.Client().OnEvent("forum", func(_ context.Context, event verdict.Event) error {
		events <- event
		return nil
	})
	check(err)
	defer stop()

	guard, err := middleware.New(middleware.Config{
		Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}, Public: true}},
		Scorer: byline.Client(),
	})
	check(err)
	defer guard.Close()
	app := guard.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		middleware.Saved(r.Context(), middleware.Receipt{Post: "42"})
	}))
	app.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/posts", strings.NewReader("body="+middlewaretest.Machine)))

	event := <-events
	fmt.Println("post", event.Post, "is", event.Kind)
	// Output: post 42 is flagged
}
