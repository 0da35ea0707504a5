package middleware_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
)

func Example() {
	e := echo.New()
	guard, err := middleware.New(middleware.Config{
		Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}, Public: true}},
		Scorer: &middlewaretest.Scorer{}, // Without this line, the scorers on NATS are asked.
	})
	if err != nil {
		log.Fatal(err)
	}
	defer guard.Close()
	e.Use(guard.Echo)

	e.POST("/posts", func(c echo.Context) error {
		fmt.Println("hold for review:", middleware.Verdict(c).Flagged())
		return c.NoContent(http.StatusCreated)
	})

	for _, text := range []string{"Hello", middlewaretest.Machine} {
		e.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/posts", strings.NewReader("body="+text)))
	}
	// Output:
	// hold for review: false
	// hold for review: true
}

func ExampleGuard_Handler() {
	guard, err := middleware.New(middleware.Config{Preset: "lemmy", Mode: middleware.Block, Scorer: &middlewaretest.Scorer{}})
	if err != nil {
		log.Fatal(err)
	}
	defer guard.Close()
	app := guard.Handler(http.NotFoundHandler())

	w := httptest.NewRecorder()
	app.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/api/v3/comment", strings.NewReader(`{"content":"`+middlewaretest.Machine+`"}`)))
	fmt.Println(w.Code, w.Body.String()[:37])
	// Output: 400 {"error":"Your post was not published
}
