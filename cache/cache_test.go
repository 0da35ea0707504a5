package cache

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/natstest"
)

func connect(t *testing.T, s *server.Server) jetstream.JetStream {
	t.Helper()
	js, err := jetstream.New(natstest.Connect(t, s))
	if err != nil {
		t.Fatal(err)
	}
	return js
}

// open makes a cache, which is shared unless s is nil.
func open(t *testing.T, s *server.Server, config Config) *Cache {
	t.Helper()
	if s != nil {
		config.JetStream, config.Bucket, config.Logger = connect(t, s), "test", slog.New(slog.DiscardHandler)
	}
	c := New(t.Context(), config)
	t.Cleanup(c.Close)
	if s != nil {
		natstest.Eventually(t, "the bucket is open", func() bool { return c.shared.watcher.current() != nil })
	}
	return c
}

func has(c *Cache, key Key, want string) func() bool {
	return func() bool {
		value, ok := c.Get(key)
		return ok && string(value) == want
	}
}

func constant(value string) func(context.Context) ([]byte, error) {
	return func(context.Context) ([]byte, error) { return []byte(value), nil }
}

func mustDo(t *testing.T, c *Cache, key Key, fill func(context.Context) ([]byte, error), want string) {
	t.Helper()
	if value, err := c.Do(t.Context(), key, fill); string(value) != want || err != nil {
		t.Errorf("Do gave %q, %v; want %q", value, err, want)
	}
}

// startFill returns while c is filling key. The fill ends with what finish is given.
func startFill(t *testing.T, c *Cache, key Key) (finish func(value string, err error)) {
	started, proceed, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var value string
	var failure error
	go func() {
		defer close(done)
		_, _ = c.Do(t.Context(), key, func(context.Context) ([]byte, error) {
			close(started)
			<-proceed
			return []byte(value), failure
		})
	}()
	<-started
	return func(v string, err error) {
		value, failure = v, err
		close(proceed)
		<-done
	}
}

// conformance holds what is true of every cache. a and b are two nodes, or the same cache twice.
var conformance = map[string]struct {
	config Config
	test   func(t *testing.T, a, b *Cache)
}{
	"values arrive": {test: func(t *testing.T, a, b *Cache) {
		key := NewKey("g", "ab", "c")
		a.Put(key, []byte("one"))
		if !has(a, key, "one")() {
			t.Error("a value is not there straight after Put")
		}
		natstest.Eventually(t, "the value arrives", has(b, key, "one"))
		if _, ok := b.Get(NewKey("g", "a", "bc")); ok {
			t.Error("other parts make the same key")
		}
	}},
	"values expire": {Config{TTL: 300 * time.Millisecond}, func(t *testing.T, a, b *Cache) {
		key := NewKey("g")
		mustDo(t, a, key, constant("old"), "old")
		natstest.Eventually(t, "the value expires", func() bool {
			value, _ := b.Do(t.Context(), key, constant("new"))
			return string(value) == "new"
		})
	}},
	"memory is bounded": {Config{MaxBytes: 20_000}, func(t *testing.T, a, _ *Cache) {
		for i := range 500 {
			mustDo(t, a, NewKey("g", strconv.Itoa(i)), constant(string(make([]byte, 1000))), string(make([]byte, 1000)))
		}
		natstest.Eventually(t, "at most 20 are left", func() bool { a.entries.CleanUp(); return a.entries.EstimatedSize() <= 20 })
	}},
	"one fill serves all": {test: func(t *testing.T, a, b *Cache) {
		var fills atomic.Int32
		var callers sync.WaitGroup
		for i := range 200 {
			callers.Go(func() {
				mustDo(t, []*Cache{a, b}[i%2], NewKey("g"), func(context.Context) ([]byte, error) {
					fills.Add(1)
					time.Sleep(100 * time.Millisecond)
					return []byte("v"), nil
				}, "v")
			})
		}
		if callers.Wait(); fills.Load() != 1 {
			t.Errorf("%d fills", fills.Load())
		}
	}},
	"a failure is not kept": {Config{Lease: time.Hour}, func(t *testing.T, a, b *Cache) {
		startFill(t, a, NewKey("g"))("", errors.New("failed"))
		mustDo(t, b, NewKey("g"), constant(""), "")
		mustDo(t, a, NewKey("g"), constant("again"), "")
	}},
	"a waiter keeps its deadline": {test: func(t *testing.T, a, b *Cache) {
		defer startFill(t, a, NewKey("g"))("v", nil)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if _, err := b.Do(ctx, NewKey("g"), constant("other")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}},
	"a group is forgotten, even work under way": {test: func(t *testing.T, a, b *Cache) {
		gone, late, kept := NewKey("gone", "1"), NewKey("gone", "2"), NewKey("kept", "1")
		a.Put(gone, []byte("v"))
		a.Put(kept, []byte("v"))
		natstest.Eventually(t, "the values arrive", has(b, kept, "v"))
		finish := startFill(t, a, late)
		if err := errors.Join(a.Forget(t.Context(), "gone"), b.Forget(t.Context(), "gone")); err != nil {
			t.Fatal(err)
		}
		finish("v", nil)
		for _, c := range []*Cache{a, b} {
			if has(c, gone, "v")() || has(c, late, "v")() || !has(c, kept, "v")() {
				t.Error("the wrong entries are left in memory")
			}
		}
		if a.shared != nil {
			natstest.Eventually(t, "the bucket has one entry", func() bool {
				info, err := streamInfo(t.Context(), a.shared.watcher.current())
				return err == nil && info.State.Msgs == 1
			})
		}
	}},
}

func TestConformance(t *testing.T) {
	for name, c := range conformance {
		t.Run("memory/"+name, func(t *testing.T) {
			only := open(t, nil, c.config)
			c.test(t, only, only)
		})
		t.Run("JetStream/"+name, func(t *testing.T) {
			s := natstest.Start(t)
			c.test(t, open(t, s, c.config), open(t, s, c.config))
		})
	}
}

func TestANewNodeGetsSharedValuesOnly(t *testing.T) {
	s := natstest.Start(t)
	a := open(t, s, Config{})
	a.PutLocal(NewKey("private"), []byte("v"))
	a.Put(NewKey("public"), []byte("v"))
	if err := a.Forget(t.Context(), "*"); err == nil {
		t.Error("a wildcard was taken for a group")
	}
	b := open(t, s, Config{})
	natstest.Eventually(t, "the value arrives", has(b, NewKey("public"), "v"))
	if _, ok := b.Get(NewKey("private")); ok {
		t.Error("a local value was shared")
	}
}

func TestAnotherNodeTakesOverFromADeadOne(t *testing.T) {
	t.Parallel()
	s := natstest.Start(t)
	config := Config{Lease: time.Second}
	a, b := open(t, s, config), open(t, s, config)
	defer startFill(t, a, NewKey("g"))("", errors.New("dead"))

	ctx, cancel := context.WithTimeout(t.Context(), 2*config.Lease)
	defer cancel()
	if _, err := b.Do(ctx, NewKey("g"), constant("early")); err == nil {
		t.Fatal("took over from a node that was renewing its lease")
	}
	a.config.JetStream.Conn().Close()
	mustDo(t, b, NewKey("g"), constant("b's"), "b's")
}

func TestOutage(t *testing.T) {
	t.Parallel()
	options := natstest.Options(t)
	s := natstest.StartWith(t, options)
	a, js := open(t, s, Config{}), connect(t, s)
	s.Shutdown()
	s.WaitForShutdown()

	b := New(t.Context(), Config{JetStream: js, Bucket: "test", Logger: slog.New(slog.DiscardHandler)})
	defer b.Close()
	mustDo(t, a, NewKey("alone"), constant("v"), "v")
	mustDo(t, b, NewKey("alone"), constant("w"), "w")

	natstest.StartWith(t, options)
	natstest.Eventually(t, "values are shared again", func() bool {
		a.Put(NewKey("together"), []byte("v"))
		return has(b, NewKey("together"), "v")()
	})
}

func TestKeySetFollowsABucketThatComesAndGoes(t *testing.T) {
	t.Parallel()
	ctx, js := t.Context(), connect(t, natstest.Start(t))
	set := WatchKeys(ctx, js, "keys", slog.New(slog.DiscardHandler))
	defer set.Close()
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	kv, err := js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "keys"})
	must(kv, err)
	must(kv.Put(ctx, "a", nil))
	must(kv.Put(ctx, "b", nil))
	natstest.Eventually(t, "the keys arrive", func() bool { return set.Has("a") && set.Has("b") })
	must(nil, kv.Delete(ctx, "a"))
	natstest.Eventually(t, "a is deleted", func() bool { return !set.Has("a") && set.Has("b") })

	must(nil, js.DeleteKeyValue(ctx, "keys"))
	must(js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "keys"}))
	must(kv.Put(ctx, "c", nil))
	natstest.Eventually(t, "the new bucket is read", func() bool { return !set.Has("b") && set.Has("c") })

	must(js.UpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "keys", TTL: 100 * time.Millisecond}))
	natstest.Eventually(t, "c expires", func() bool { return !set.Has("c") })
}
