// Package queue works through a JetStream stream, across outages and restarts.
package queue

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// ackWait is how long a message stays with a process that died while handling it.
	ackWait    = 12 * time.Second
	pullWait   = 5 * time.Second
	firstRetry = 500 * time.Millisecond
)

// Queue is a durable consumer. Processes that use the same Name share its messages.
type Queue struct {
	JetStream    jetstream.JetStream
	Stream, Name string
	// MaxPending bounds the messages that are being handled or retried, and so the cost of an
	// outage of whatever Handle depends on.
	MaxPending int
	// MaxRetryDelay is where the doubling of the delay between tries ends.
	MaxRetryDelay time.Duration
	// Expiry removes the consumer when nobody has used it for this long. Zero means never.
	Expiry time.Duration
	// Handle is called again later for a message if it returns an error.
	Handle func(context.Context, jetstream.Msg) error
	Logger *slog.Logger
}

// Join creates the consumer if it is not there yet.
func (q Queue) Join(ctx context.Context) (jetstream.Consumer, error) {
	if !q.JetStream.Conn().IsConnected() {
		return nil, nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	return q.JetStream.CreateOrUpdateConsumer(ctx, q.Stream, jetstream.ConsumerConfig{
		Durable:           q.Name,
		AckWait:           ackWait,
		MaxAckPending:     q.MaxPending,
		InactiveThreshold: q.Expiry,
	})
}

// Work handles one message at a time until ctx ends or the connection is closed for good.
func (q Queue) Work(ctx context.Context) {
	for !q.JetStream.Conn().IsClosed() {
		consumer, err := q.Join(ctx)
		for err == nil && ctx.Err() == nil {
			err = q.next(ctx, consumer)
		}
		q.Logger.Debug("queue stopped", "stream", q.Stream, "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(firstRetry):
		}
	}
}

func (q Queue) next(ctx context.Context, consumer jetstream.Consumer) error {
	pull, cancel := context.WithTimeout(ctx, pullWait)
	msg, err := consumer.Next(jetstream.FetchContext(pull))
	cancel()
	if errors.Is(err, nats.ErrTimeout) {
		return nil
	}
	if err != nil {
		return err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	if err = q.handle(ctx, msg); err == nil {
		return msg.Ack()
	}
	if ctx.Err() != nil {
		return msg.Nak()
	}
	if meta.NumDelivered == 1 {
		q.Logger.Warn("will try again", "queue", q.Name, "error", err)
	}
	return msg.NakWithDelay(min(q.MaxRetryDelay, firstRetry<<min(meta.NumDelivered-1, 20)))
}

// handle keeps the message from being given to another worker for as long as Handle runs.
func (q Queue) handle(ctx context.Context, msg jetstream.Msg) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for tick := time.Tick(ackWait / 3); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				_ = msg.InProgress() // At worst the message is handled twice.
			}
		}
	}()
	return q.Handle(ctx, msg)
}
