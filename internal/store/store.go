// Package store keeps the review desk's data in JetStream: records, decisions, queues, tokens and
// counts. Any number of processes can share one store.
//
// JetStream leaves a replaced or deleted message in its files until the whole block goes. So a
// message with a post in it is never replaced: records are logs that are only appended to, and
// they lose a message by having it overwritten.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/wire"
)

// Format is the version of everything that this release stores.
const Format = 1

// The queues of reports.
const (
	// ReportStream takes the gateways' reports, and is emptied as fast as they come.
	ReportStream = "BYLINE_REPORTS"
	// WaitingStream holds the reports on posts that still need a scorer.
	WaitingStream  = "BYLINE_WAITING"
	waitingSubject = "byline.waiting"
)

const (
	tokenBucket = "byline_tokens"
	countBucket = "byline_counts"

	defaultRetention = 30 * 24 * time.Hour
	queueRetention   = 7 * 24 * time.Hour
	// sweepGrace lets [Store.Sweep] overwrite an expired record before JetStream merely drops it.
	sweepGrace = time.Hour
	maxQueued  = 100_000
	maxBlocked = 10_000
	maxRecords = 1_000_000
	queueBytes = 256 << 20
	smallBytes = 64 << 20
)

// ErrNotFound means that there is no such record or token.
var ErrNotFound = errors.New("not found")

// Settings are the operator's choices. Processes that share a store should agree on them: the
// last one to start wins.
type Settings struct {
	// Retention is how long a record is kept. Default: 30 days.
	Retention time.Duration
	// Replicas is the number of servers of a NATS cluster that hold a copy. Default: 1.
	Replicas int
}

// Store is safe for concurrent use. It holds no handles, so it outlives any outage of JetStream.
type Store struct {
	js    jetstream.JetStream
	index index
}

// New returns the store behind conn, which need not be connected yet.
func New(conn *nats.Conn) (*Store, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	return &Store{js: js, index: newIndex()}, nil
}

// JetStream is where the queues are.
func (s *Store) JetStream() jetstream.JetStream { return s.js }

// Configure creates the streams and buckets, or brings them in line with settings.
func (s *Store) Configure(ctx context.Context, settings Settings) error {
	return s.create(ctx, settings, s.js.CreateOrUpdateStream, s.js.CreateOrUpdateKeyValue)
}

// CreateMissing creates the streams and buckets that are not there, and changes no others.
func (s *Store) CreateMissing(ctx context.Context) error {
	return s.create(ctx, Settings{}, s.js.CreateStream, s.js.CreateKeyValue)
}

func (s *Store) create(ctx context.Context, settings Settings,
	stream func(context.Context, jetstream.StreamConfig) (jetstream.Stream, error),
	bucket func(context.Context, jetstream.KeyValueConfig) (jetstream.KeyValue, error),
) error {
	if err := s.connected(); err != nil {
		return err
	}
	retention := cmp.Or(settings.Retention, defaultRetention)
	for _, config := range []jetstream.KeyValueConfig{
		{Bucket: wire.AppealsBucket},
		{Bucket: tokenBucket},
		{Bucket: countBucket, TTL: (countDays + 1) * 24 * time.Hour},
	} {
		config.Replicas = settings.Replicas
		if err := insist(ctx, bucket, config); err != nil && !errors.Is(err, jetstream.ErrBucketExists) {
			return fmt.Errorf("bucket %s: %w", config.Bucket, err)
		}
	}
	for _, config := range []jetstream.StreamConfig{
		{Name: recordLog.stream, Subjects: recordLog.subjects(), MaxAge: retention + sweepGrace, MaxMsgs: maxRecords},
		{
			Name: blockedLog.stream, Subjects: blockedLog.subjects(),
			MaxAge: retention + sweepGrace, MaxMsgs: maxBlocked, MaxBytes: smallBytes,
		},
		{
			Name: wire.EventStream, Subjects: []string{wire.EventSubjects + "*"}, Retention: jetstream.InterestPolicy,
			MaxAge: wire.EventRetention, MaxMsgs: maxQueued, MaxBytes: smallBytes,
		},
		workQueue(WaitingStream, waitingSubject),
		workQueue(ReportStream, wire.ReportSubject),
	} {
		config.Replicas = settings.Replicas
		if err := insist(ctx, stream, config); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return fmt.Errorf("stream %s: %w", config.Name, err)
		}
	}
	return nil
}

// insist asks again when no answer comes. A cluster answers neither of two gateways that create
// one stream at once, and a random wait takes them out of step.
func insist[C, R any](ctx context.Context, create func(context.Context, C) (R, error), config C) (err error) {
	for range 4 {
		attempt, cancel := context.WithTimeout(ctx, time.Second+rand.N(3*time.Second))
		_, err = create(attempt, config)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return err
}

// workQueue refuses new reports when it is full, so that their sender keeps them and tries again.
func workQueue(name, subject string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: name, Subjects: []string{subject}, Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew,
		MaxAge: queueRetention, MaxMsgs: maxQueued, MaxBytes: queueBytes,
	}
}

// connected spares callers the timeout of a request that nobody will get.
func (s *Store) connected() error {
	if !s.js.Conn().IsConnected() {
		return nats.ErrDisconnected
	}
	return nil
}

func (s *Store) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	if err := s.connected(); err != nil {
		return nil, err
	}
	return s.js.Stream(ctx, name)
}

func (s *Store) bucket(ctx context.Context, name string) (jetstream.KeyValue, error) {
	if err := s.connected(); err != nil {
		return nil, err
	}
	return s.js.KeyValue(ctx, name)
}

// Check reports why the store cannot be used, if so.
func (s *Store) Check(ctx context.Context) error {
	_, err := s.stream(ctx, ReportStream)
	return err
}

// Waiting is the number of posts that wait for a scorer.
func (s *Store) Waiting(ctx context.Context) (uint64, error) {
	stream, err := s.stream(ctx, WaitingStream)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.Msgs, nil
}
