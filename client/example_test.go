package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/verdict"
)

// A verdict is never an error. Here NATS is up, but no scorer has joined it.
func ExampleClient_Score() {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	if err != nil {
		log.Fatal(err)
	}
	broker.Start()
	broker.ReadyForConnections(time.Minute)

	scorers, err := client.Connect(client.Config{URL: broker.ClientURL()})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	v := scorers.Score(ctx, verdict.Post{ID: "42", Text: "The text as it was posted."})
	fmt.Println(v.ID, v.Label, v.Reason)

	cancel()
	scorers.Close()
	broker.Shutdown()
	// Output: 42 unscored unavailable
}
