package client

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/queue"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

var subscriberName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// OnEvent calls handle for flagged, late and revised verdicts, and for moderators' decisions, one
// at a time, until stop is called or the client is closed.
//
// NATS remembers the subscriber by its name, and keeps its events for three days while it is away.
// Processes with one name share the events. If handle returns an error, it gets the event again
// later, perhaps after newer ones; so it can after a crash. [verdict.Event.ID] tells repeats.
func (c *Client) OnEvent(name string, handle func(context.Context, verdict.Event) error) (stop func(), err error) {
	if !subscriberName.MatchString(name) {
		return nil, fmt.Errorf("subscriber name %q must be 1 to 64 letters, digits, dashes or underscores", name)
	}
	js, err := jetstream.New(c.conn)
	if err != nil {
		return nil, err
	}
	events := queue.Queue{
		JetStream: js, Stream: wire.EventStream, Name: name, Logger: c.logger,
		MaxPending: 1000, MaxRetryDelay: 10 * time.Minute, Expiry: wire.EventRetention,
		Handle: func(ctx context.Context, msg jetstream.Msg) error {
			var event wire.Event
			if err := json.Unmarshal(msg.Data(), &event); err != nil || event.Format > wire.EventFormat {
				return fmt.Errorf("an event is damaged, or newer than format %d", wire.EventFormat)
			}
			return handle(ctx, event.Event)
		},
	}
	ctx, cancel := context.WithCancel(context.Background())
	// No event after this call is missed. If NATS is down, Work joins when it is back.
	_, _ = events.Join(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		events.Work(ctx)
	}()
	go func() {
		select {
		case <-c.closed:
			cancel()
		case <-done:
		}
	}()
	return func() { cancel(); <-done }, nil
}
