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

func ExampleEngine() {
	engine, err := scorer.Open(scorer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	v := engine.Score(context.Background(), verdict.Post{Text: "Thanks, that fixed it."})
	fmt.Println(v.Label, v.Reason)
	// Output: unscored too_short
}

// A pipeline says what a post was compared with. Set [scorer.PipelineConfig.LLM] to add Text B.
func ExamplePipeline_Explain() {
	ctx := context.Background()
	engine, err := scorer.Open(scorer.Options{NoScreen: true})
	if err != nil {
		log.Fatal(err)
	}
	pipeline, err := scorer.NewPipeline(ctx, engine, scorer.PipelineConfig{})
	if err != nil {
		log.Fatal(err)
	}

	v, explanation := pipeline.Explain(ctx, verdict.Post{Public: true, Text: "I took the back wheel off last night " +
		"and found that two of the spokes were loose, so I did them up by ear and went for a ride. " +
		"The noise is still there, but only when I stand on the pedals."})
	fmt.Printf("%s: %s\n", v.Reference, explanation.Note)

	pipeline.Close()
	engine.Close()
	// Output: bank: no LLM is configured
}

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
