package scorer_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

// A node answers any client on its NATS server, which here runs in the same process.
func ExampleStartNode() {
	broker, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	if err != nil {
		log.Fatal(err)
	}
	broker.Start()
	broker.ReadyForConnections(time.Minute)
	conn, err := nats.Connect("", nats.InProcessServer(broker))
	if err != nil {
		log.Fatal(err)
	}
	node, err := scorer.StartNode(context.Background(), conn, scorer.NodeConfig{})
	if err != nil {
		log.Fatal(err)
	}

	scorers := client.New(conn)
	v := scorers.Score(context.Background(), verdict.Post{Text: "Thanks, that fixed it."})
	fmt.Println(v.Label, v.Reason)

	scorers.Close()
	node.Close()
	conn.Close()
	broker.Shutdown()
	// Output: unscored too_short
}
