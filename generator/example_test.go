package generator_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/byline-gateway/byline/generator"
)

func ExampleGenerator_Invert() {
	// This stands in for an OpenAI-compatible API. It is asked for the prompt, and then for Text B.
	replies := make(chan string, 2)
	replies <- "Can I freeze a starter?"
	replies <- "A starter freezes well. Refresh it, wait until it is active, and seal a portion in a small jar. " +
		"To revive it, thaw it at room temperature and give it flour and water daily until it doubles again."
	llm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, <-replies)
	}))
	g, err := generator.New(generator.Config{URL: llm.URL + "/v1"})
	if err != nil {
		log.Fatal(err)
	}
	defer llm.Close()
	defer g.Close()

	result, err := g.Invert(context.Background(), "Yes, mine came back fine after a year in the freezer.")
	fmt.Printf("%s %.23s %v\n", result.Prompt, result.Text, err)
	// Output: Can I freeze a starter? A starter freezes well. <nil>
}

func ExampleCleanPrompt() {
	fmt.Println(generator.CleanPrompt("[Solved]\nCan I freeze a starter?<|im_end|>"))
	// Output: Solved Can I freeze a starter? im_end
}
