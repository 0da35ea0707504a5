package store

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// batchSize is how many messages are asked for at once.
const batchSize = 128

// messages yields what a stream holds now.
func (s *Store) messages(ctx context.Context, name string) iter.Seq2[*jetstream.RawStreamMsg, error] {
	stream, err := s.stream(ctx, name)
	if err != nil {
		return func(yield func(*jetstream.RawStreamMsg, error) bool) { yield(nil, err) }
	}
	return messagesFrom(ctx, stream, 1)
}

// messagesFrom asks for one message after another, without the consumer that a work queue would refuse.
func messagesFrom(ctx context.Context, stream jetstream.Stream, from uint64) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		for next := from; next <= stream.CachedInfo().State.LastSeq; {
			msg, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) || !yield(msg, err) || err != nil {
				return
			}
			next = msg.Sequence + 1
		}
	}
}

// readBulk calls f for messages in order, many times faster than [messagesFrom]. It may stop
// before the last one: in a cluster it can be reading from a replica that lags.
func readBulk(ctx context.Context, stream jetstream.Stream, from uint64, f func(uint64, []byte)) error {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return err
	}
	info := consumer.CachedInfo()
	defer stream.DeleteConsumer(context.WithoutCancel(ctx), info.Name) //nolint:errcheck // It also expires.
	for read, asked := uint64(0), uint64(0); read == asked && read < info.NumPending && ctx.Err() == nil; {
		asked = min(read+batchSize, info.NumPending)
		batch, err := consumer.Fetch(int(asked-read), jetstream.FetchMaxWait(2*time.Second))
		if err != nil {
			return err
		}
		for msg := range batch.Messages() {
			meta, err := msg.Metadata()
			if read++; err != nil || meta.Sequence.Consumer != read {
				return err // With no error, one was lost on the way.
			}
			f(meta.Sequence.Stream, msg.Data())
		}
	}
	return nil
}

// Ref names a stored message.
type Ref struct {
	Stream   string
	Sequence uint64
}

// Holds reports whether the message is still there.
func (s *Store) Holds(ctx context.Context, ref Ref) (bool, error) {
	_, err := s.get(ctx, ref)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) get(ctx context.Context, ref Ref) ([]byte, error) {
	stream, err := s.stream(ctx, ref.Stream)
	if err != nil {
		return nil, err
	}
	msg, err := stream.GetMsg(ctx, ref.Sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return msg.Data, nil
}
