package cache

import (
	"context"
	"log/slog"
	"maps"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// KeySet is a copy of the keys of a KV bucket that someone else creates and writes. It is empty until
// the bucket exists, and keeps what it last knew while the bucket is away.
type KeySet struct {
	watcher watcher

	mu        sync.RWMutex
	revisions map[string]uint64
	oldest    uint64
}

// WatchKeys follows a bucket until the set is closed. The logger may be nil.
func WatchKeys(ctx context.Context, js jetstream.JetStream, bucket string, logger *slog.Logger) *KeySet {
	s := &KeySet{}
	s.watcher = watcher{
		js: js, bucket: bucket, logger: logger,
		options: []jetstream.WatchOpt{jetstream.MetaOnly()},
		open:    func(ctx context.Context) (jetstream.KeyValue, error) { return js.KeyValue(ctx, bucket) },
		begin:   s.begin,
		trim:    s.trim,
	}
	s.watcher.start(ctx)
	return s
}

// begin reads the bucket afresh, and only then drops what was known, so that no key is ever missing.
func (s *KeySet) begin() func(jetstream.KeyValueEntry) {
	fresh := map[string]uint64{}
	return func(entry jetstream.KeyValueEntry) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case entry == nil:
			s.revisions = fresh
		case entry.Operation() == jetstream.KeyValuePut:
			fresh[entry.Key()] = entry.Revision()
		default:
			delete(fresh, entry.Key())
		}
	}
}

func (s *KeySet) trim(oldest uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if oldest != s.oldest {
		s.oldest = oldest
		maps.DeleteFunc(s.revisions, func(_ string, revision uint64) bool { return revision < oldest })
	}
}

// Has reports whether the bucket has the key.
func (s *KeySet) Has(key string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.revisions[key]
	return ok
}

// Close stops following the bucket.
func (s *KeySet) Close() { s.watcher.close() }
