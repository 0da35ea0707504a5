// Package cache keeps small values in memory, and shares them with other nodes through a JetStream
// KV bucket. Each node mirrors the bucket, so a lookup never waits for the network. While JetStream
// is away, a cache goes on as if it were alone.
package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/nats-io/nats.go/jetstream"
)

// The defaults of [Config].
const (
	DefaultTTL      = time.Hour
	DefaultMaxBytes = 4 << 20
	DefaultLease    = 5 * time.Second
)

// entryOverhead is about what an entry takes in memory besides its key and value.
const entryOverhead = 128

// Config describes a cache.
type Config struct {
	// TTL is how long an entry lives. Default: [DefaultTTL].
	TTL time.Duration
	// MaxBytes bounds the entries in memory. The bucket may hold four times as much. Default: [DefaultMaxBytes].
	MaxBytes int64
	// JetStream shares the cache. Default: nil, which keeps it in this process.
	JetStream jetstream.JetStream
	// Bucket names the KV bucket, which is created if it is missing. It is needed with JetStream.
	Bucket string
	// OnDisk lets the bucket outlive a restart of NATS. Default: it is in NATS's memory.
	OnDisk bool
	// Lease is how long a node that is filling a key may be silent before another takes over.
	// Default: [DefaultLease].
	Lease time.Duration
	// Logger is told when the bucket cannot be reached. Default: [slog.Default].
	Logger *slog.Logger
}

// Key names an entry without holding what it was made from.
type Key string

// NewKey hashes parts into a key of the given group, which [Cache.Forget] goes by. A group is made
// of ASCII letters and digits.
func NewKey(group string, parts ...string) Key {
	size := 0
	for _, part := range parts {
		size += binary.MaxVarintLen32 + len(part)
	}
	all := make([]byte, 0, size)
	for _, part := range parts {
		all = append(binary.AppendUvarint(all, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(all)
	return Key(group + "." + hex.EncodeToString(sum[:16]))
}

func (k Key) group() string {
	group, _, _ := strings.Cut(string(k), ".")
	return group
}

// Cache is safe for concurrent use. Callers must not change the values that they give or get.
type Cache struct {
	config  Config
	entries *otter.Cache[Key, entry]
	// forgotten keeps work that was under way from putting a group back.
	forgotten *otter.Cache[string, struct{}]
	shared    *shared // Nil without JetStream.

	mu      sync.Mutex
	filling map[Key]chan struct{} // Closed when the caller that is filling the key is done.
}

type entry struct {
	value   []byte
	expires time.Time
}

// New returns a cache. It waits a moment for the bucket's entries, and keeps trying in the
// background if it cannot get them.
func New(ctx context.Context, config Config) *Cache {
	config.TTL = cmp.Or(config.TTL, DefaultTTL)
	config.MaxBytes = cmp.Or(config.MaxBytes, DefaultMaxBytes)
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	const maxForgotten = 10_000
	c := &Cache{
		config:  config,
		filling: map[Key]chan struct{}{},
		entries: otter.Must(&otter.Options[Key, entry]{
			MaximumWeight: uint64(config.MaxBytes),
			Weigher: func(key Key, e entry) uint32 {
				return uint32(len(key) + len(e.value) + entryOverhead)
			},
			ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[Key, entry]) time.Duration {
				return max(time.Until(e.Value.expires), 1)
			}),
		}),
		forgotten: otter.Must(&otter.Options[string, struct{}]{
			MaximumSize:      maxForgotten,
			ExpiryCalculator: otter.ExpiryWriting[string, struct{}](config.TTL),
		}),
	}
	if config.JetStream != nil {
		c.shared = share(ctx, c)
	}
	return c
}

// Get returns the value of key, if this node has it.
func (c *Cache) Get(key Key) ([]byte, bool) {
	e, ok := c.entries.GetIfPresent(key)
	return e.value, ok
}

// Put stores a value here at once, and on the other nodes soon. It never waits for them.
func (c *Cache) Put(key Key, value []byte) {
	if c.keep(key, value, time.Now()) && c.shared != nil {
		c.shared.put(key, value)
	}
}

// PutLocal stores a value that must not leave this process.
func (c *Cache) PutLocal(key Key, value []byte) { c.keep(key, value, time.Now()) }

// keep stores a value in memory, unless its group has been forgotten.
func (c *Cache) keep(key Key, value []byte, created time.Time) bool {
	c.entries.Set(key, entry{value, created.Add(c.config.TTL)})
	if c.isForgotten(key) { // Asked second, so that either this or Forget sees the entry.
		c.entries.Invalidate(key)
		return false
	}
	return true
}

func (c *Cache) isForgotten(key Key) bool {
	_, ok := c.forgotten.GetIfPresent(key.group())
	return ok
}

// Do returns the value of key. If it has none, one caller in the whole cluster runs fill while the
// others wait. If that fill fails or its node dies, the next caller takes over.
func (c *Cache) Do(ctx context.Context, key Key, fill func(context.Context) ([]byte, error)) ([]byte, error) {
	unlock, err := c.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if value, ok := c.Get(key); ok {
		return value, nil
	}
	var value []byte
	if c.shared != nil && !c.isForgotten(key) {
		var release func([]byte)
		if value, release, err = c.shared.claim(ctx, key); release == nil {
			return value, err
		}
		defer func() { release(value) }()
	}
	filled, err := fill(ctx)
	if err != nil {
		return nil, err
	}
	value = append([]byte{}, filled...) // Never nil, which would tell release of a failure.
	c.keep(key, value, time.Now())
	return value, nil
}

// lock waits until no other caller in this process is filling key.
func (c *Cache) lock(ctx context.Context, key Key) (unlock func(), err error) {
	for {
		c.mu.Lock()
		done, busy := c.filling[key]
		if !busy {
			done = make(chan struct{})
			c.filling[key] = done
		}
		c.mu.Unlock()
		if !busy {
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.filling, key)
				close(done)
			}, nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Forget drops a group's entries from this node's memory and from the bucket, and stores no more of
// them for one TTL. Every node has to be told.
func (c *Cache) Forget(ctx context.Context, group string) error {
	c.forgotten.Set(group, struct{}{})
	for key := range c.entries.Keys() {
		if key.group() == group {
			c.entries.Invalidate(key)
		}
	}
	if c.shared == nil {
		return nil
	}
	return c.shared.purge(ctx, group)
}

// Close ends the cache's background work.
func (c *Cache) Close() {
	if c.shared != nil {
		c.shared.close()
	}
	c.entries.StopAllGoroutines()
	c.forgotten.StopAllGoroutines()
}
