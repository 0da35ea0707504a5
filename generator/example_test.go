package generator_test

import (
	"context"
	"fmt"
	"log"

	"github.com/byline-gateway/byline/generator"
)

func ExampleGenerator_Invert() {
	g, err := generator.New(generator.Config{URL: "http://localhost:8080/v1"})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	result, err := g.Invert(context.Background(), "Yes, you can freeze a sourdough starter. Feed it first, and ...")
	fmt.Println(result.Prompt, result.Text, err)
}

func ExampleCleanPrompt() {
	fmt.Println(generator.CleanPrompt("[Solved]\nCan I freeze a starter?<|im_end|>"))
	// Output: Solved Can I freeze a starter? im_end
}
