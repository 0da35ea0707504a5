package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// bucketRoom is how much larger than memory the bucket may be. Memory evicts, but a full bucket
// refuses new entries and leases.
const bucketRoom = 4

// A stored entry starts with the format's version and its kind. Others are passed over.
const (
	valuePrefix = "1v"
	leaseEntry  = "1l"
)

const (
	pollInterval = 50 * time.Millisecond
	// maxQueued writes may wait for JetStream. More are kept on this node alone.
	maxQueued = 1024
)

var validGroup = regexp.MustCompile(`^[a-zA-Z0-9]+$`)

// shared is a cache's side of its bucket.
type shared struct {
	cache   *Cache
	watcher watcher
	queue   chan write

	ctx     context.Context // Ends with the cache.
	stop    context.CancelFunc
	writers sync.WaitGroup
}

type write struct {
	key   Key
	value []byte
}

func share(ctx context.Context, c *Cache) *shared {
	s := &shared{cache: c, queue: make(chan write, maxQueued)}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.watcher = watcher{
		js: c.config.JetStream, bucket: c.config.Bucket, logger: c.config.Logger,
		open:  s.open,
		begin: func() func(jetstream.KeyValueEntry) { return func(e jetstream.KeyValueEntry) { s.mirror(e) } },
	}
	s.watcher.start(ctx)
	s.writers.Go(func() {
		for {
			select {
			case w := <-s.queue:
				s.write(w)
			case <-s.ctx.Done():
				return
			}
		}
	})
	return s
}

// open leaves a bucket that exists as it is, so that an operator can give it replicas.
func (s *shared) open(ctx context.Context) (jetstream.KeyValue, error) {
	config := s.cache.config
	kv, err := config.JetStream.KeyValue(ctx, config.Bucket)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return kv, err
	}
	storage := jetstream.MemoryStorage
	if config.OnDisk {
		storage = jetstream.FileStorage
	}
	return config.JetStream.CreateKeyValue(ctx, jetstream.KeyValueConfig{
		Bucket: config.Bucket, TTL: config.TTL, MaxBytes: bucketRoom * config.MaxBytes, Storage: storage,
	})
}

// mirror copies an entry into memory, if it is a value.
func (s *shared) mirror(e jetstream.KeyValueEntry) (value []byte, ok bool) {
	if e == nil {
		return nil, false
	}
	if value, ok = bytes.CutPrefix(e.Value(), []byte(valuePrefix)); ok {
		s.cache.keep(Key(e.Key()), value, e.Created())
	}
	return value, ok
}

func (s *shared) put(key Key, value []byte) {
	select {
	case s.queue <- write{key, value}:
	default:
	}
}

// write reports whether the bucket took the value. If not, the only cost is work done twice.
func (s *shared) write(w write) bool {
	kv := s.watcher.current()
	if kv == nil || s.cache.isForgotten(w.key) {
		return false
	}
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	_, err := kv.Put(ctx, string(w.key), append([]byte(valuePrefix), w.value...))
	if s.cache.isForgotten(w.key) { // The write may have landed after the purge.
		err = s.purge(ctx, w.key.group())
	}
	return err == nil
}

// claim returns the key's value, or else the right to fill it: release then takes the value, or nil
// if there is none. A cache that cannot reach its bucket has that right too.
func (s *shared) claim(ctx context.Context, key Key) (value []byte, release func([]byte), err error) {
	var holder sighting
	for {
		kv := s.watcher.current()
		if kv == nil {
			break
		}
		value, lease, err := s.try(ctx, kv, key, &holder)
		switch {
		case lease != 0:
			return nil, s.hold(kv, key, lease), nil
		case value != nil:
			return value, nil, nil
		case ctx.Err() != nil:
			return nil, nil, ctx.Err()
		case err != nil && !errors.Is(err, jetstream.ErrKeyExists) && !errors.Is(err, jetstream.ErrKeyRevisionMismatch):
			return nil, s.putIfFilled(key), nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	return nil, s.putIfFilled(key), nil
}

func (s *shared) putIfFilled(key Key) func([]byte) {
	return func(value []byte) {
		if value != nil {
			s.put(key, value)
		}
	}
}

// sighting is when this node first saw a revision of another's lease. Clocks need not agree.
type sighting struct {
	revision uint64
	at       time.Time
}

// try returns the key's value, or the revision of a lease that it took, or neither.
func (s *shared) try(ctx context.Context, kv jetstream.KeyValue, key Key, holder *sighting) (value []byte, lease uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	e, err := kv.Get(ctx, string(key))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		lease, err = kv.Create(ctx, string(key), []byte(leaseEntry))
		return nil, lease, err
	}
	if err != nil {
		return nil, 0, err
	}
	if value, ok := s.mirror(e); ok {
		return value, 0, nil
	}
	if e.Revision() != holder.revision {
		*holder = sighting{e.Revision(), time.Now()}
	} else if time.Since(holder.at) > s.cache.config.Lease {
		lease, err = kv.Update(ctx, string(key), []byte(leaseEntry), e.Revision())
	}
	return nil, lease, err
}

// hold renews a lease until it is released. Releasing does not wait for JetStream.
func (s *shared) hold(kv jetstream.KeyValue, key Key, revision uint64) (release func([]byte)) {
	const renewalsPerLease = 4
	filled := make(chan []byte, 1)
	go func() {
		renew := time.NewTicker(s.cache.config.Lease / renewalsPerLease)
		defer renew.Stop()
		for {
			select {
			case <-renew.C:
				if s.cache.isForgotten(key) {
					continue
				}
				if renewed, err := kv.Update(s.ctx, string(key), []byte(leaseEntry), revision); err == nil {
					revision = renewed
				}
			case value := <-filled:
				s.settle(kv, write{key, value}, revision)
				return
			case <-s.ctx.Done():
				return
			}
		}
	}()
	return func(value []byte) { filled <- value }
}

// settle replaces a lease with its value, or gives it up.
func (s *shared) settle(kv jetstream.KeyValue, w write, revision uint64) {
	switch {
	case w.value != nil && s.write(w):
	case s.cache.isForgotten(w.key):
		_ = s.purge(s.ctx, w.key.group()) // If it fails, the lease expires.
	default:
		_ = kv.Delete(s.ctx, string(w.key), jetstream.LastRevision(revision)) // If it fails, the lease runs out.
	}
}

// purge goes to the bucket's stream, because deleting a key would leave a marker under its name.
func (s *shared) purge(ctx context.Context, group string) error {
	if !validGroup.MatchString(group) {
		return errors.New("a group is made of letters and digits")
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	bucket := s.cache.config.Bucket
	stream, err := s.cache.config.JetStream.Stream(ctx, "KV_"+bucket)
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject("$KV."+bucket+"."+group+".*"))
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("purging bucket %s: %w", bucket, err)
	}
	return nil
}

func (s *shared) close() {
	s.stop()
	s.writers.Wait()
	s.watcher.close()
}
