package cache_test

import (
	"context"
	"fmt"

	"github.com/byline-gateway/byline/cache"
)

func ExampleCache_Do() {
	ctx := context.Background()
	c := cache.New(ctx, cache.Config{}) // Set JetStream and Bucket to share it.
	defer c.Close()

	for range 2 {
		value, err := c.Do(ctx, cache.NewKey("answers", "Why is the sky blue?"), func(context.Context) ([]byte, error) {
			fmt.Println("working it out")
			return []byte("scattering"), nil
		})
		fmt.Println(string(value), err)
	}
	// Output:
	// working it out
	// scattering <nil>
	// scattering <nil>
}
