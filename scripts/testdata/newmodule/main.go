// Command forum stands for an app in another module. It posts a file to itself through the
// middleware, and prints the verdict that its handler got from the scorers at $BYLINE_NATS.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/verdict"
)

func main() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	guard, err := middleware.New(middleware.Config{
		Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}, Public: true}},
	})
	if err != nil {
		log.Fatal(err)
	}
	var got verdict.Verdict
	app := guard.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = middleware.FromContext(r.Context()) }))

	// The scorer may still be loading its model.
	for range 50 {
		post := httptest.NewRequest(http.MethodPost, "/posts", strings.NewReader("body="+url.QueryEscape(string(text))))
		post.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if app.ServeHTTP(httptest.NewRecorder(), post); got.Label != verdict.Unscored {
			break
		}
		time.Sleep(200 * time.Millisecond)
	}
	guard.Close()
	if err := json.NewEncoder(os.Stdout).Encode(got); err != nil {
		log.Fatal(err)
	}
}
