package middlewaretest_test

import (
	"context"
	"fmt"

	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/verdict"
)

func ExampleScorer() {
	var scorer middlewaretest.Scorer
	for _, text := range []string{"Hello", "Hello " + middlewaretest.Suspect, middlewaretest.Machine, middlewaretest.Unavailable} {
		fmt.Println(scorer.Score(context.Background(), verdict.Post{Text: text}).Label)
	}
	fmt.Println(len(scorer.Posts()), "posts")
	// Output:
	// human
	// suspect
	// machine
	// unscored
	// 4 posts
}
