package cache

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// requestTimeout bounds one request to JetStream.
	requestTimeout = 2 * time.Second
	// startWait bounds how long a constructor waits for a bucket's entries.
	startWait     = time.Second
	retryInterval = 500 * time.Millisecond
	checkInterval = 2 * time.Second
)

var errStale = errors.New("the bucket or the connection was replaced")

// watcher follows a bucket through outages, and through its being deleted and made again.
type watcher struct {
	js      jetstream.JetStream
	bucket  string
	logger  *slog.Logger
	options []jetstream.WatchOpt
	open    func(context.Context) (jetstream.KeyValue, error)
	// begin starts each pass over the bucket. Its result gets the entries, then nil, then the changes.
	begin func() func(jetstream.KeyValueEntry)
	// trim, if set, is told the oldest revision that the bucket still has. Expiry sends no change.
	trim func(oldest uint64)

	kv      atomic.Pointer[jetstream.KeyValue]
	stop    context.CancelFunc
	running sync.WaitGroup
}

// start returns when the first pass has read the bucket or failed, or after startWait.
func (w *watcher) start(ctx context.Context) {
	w.logger = cmp.Or(w.logger, slog.Default())
	tried := make(chan struct{})
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	w.stop = stop
	w.running.Go(func() { w.run(background, sync.OnceFunc(func() { close(tried) })) })
	select {
	case <-tried:
	case <-time.After(startWait):
	case <-ctx.Done():
	}
}

func (w *watcher) run(ctx context.Context, tried func()) {
	warned := false
	for {
		err := w.pass(ctx, func() { warned = false; tried() })
		w.kv.Store(nil)
		tried()
		if ctx.Err() != nil || w.js.Conn().IsClosed() {
			return
		}
		if errors.Is(err, errStale) {
			continue
		}
		if !warned && !errors.Is(err, jetstream.ErrBucketNotFound) {
			warned = true
			w.logger.Warn("a JetStream bucket cannot be reached; going on without it", "bucket", w.bucket, "error", err)
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return
		}
	}
}

func (w *watcher) pass(ctx context.Context, caughtUp func()) error {
	if !w.js.Conn().IsConnected() {
		return nats.ErrDisconnected
	}
	reconnects := w.js.Conn().Stats().Reconnects
	kv, first, err := w.connect(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, err := kv.WatchAll(ctx, w.options...)
	if err != nil {
		return err
	}
	defer func() { // The end of ctx ends the watch, whose goroutine must not be left on a full channel.
		go func() {
			for range changes.Updates() {
			}
		}()
	}()
	w.kv.Store(&kv)
	apply := w.begin()
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	for {
		select {
		case entry, ok := <-changes.Updates():
			if !ok {
				return nats.ErrBadSubscription
			}
			if apply(entry); entry == nil {
				caughtUp()
			}
		case <-check.C:
			now, err := streamInfo(ctx, kv)
			if err != nil {
				return err
			}
			if !now.Created.Equal(first.Created) || w.js.Conn().Stats().Reconnects != reconnects {
				return errStale
			}
			if w.trim != nil {
				w.trim(now.State.FirstSeq)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *watcher) connect(ctx context.Context) (jetstream.KeyValue, *jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	kv, err := w.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	info, err := streamInfo(ctx, kv)
	return kv, info, err
}

func streamInfo(ctx context.Context, kv jetstream.KeyValue) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	status, err := kv.Status(ctx)
	if err != nil {
		return nil, err
	}
	return status.(*jetstream.KeyValueBucketStatus).StreamInfo(), nil
}

// current returns the bucket, or nil while it cannot be reached.
func (w *watcher) current() jetstream.KeyValue {
	if kv := w.kv.Load(); kv != nil && w.js.Conn().IsConnected() {
		return *kv
	}
	return nil
}

func (w *watcher) close() {
	w.stop()
	w.running.Wait()
}
