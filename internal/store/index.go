package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// index is what this process has read of the logs. Each query first reads what is new in them,
// so it sees every earlier write of every process.
type index struct {
	mu        sync.Mutex
	cursors   [len(logs)]cursor
	entries   []*summary
	groups    map[groupKey]*group
	retention time.Duration
	view      *view // nil when it has to be derived again
}

type cursor struct {
	created     time.Time
	first, last uint64
}

func newIndex() index { return index{groups: map[groupKey]*group{}, retention: defaultRetention} }

// current returns the records as of now.
func (s *Store) current(ctx context.Context) (*view, error) {
	x := &s.index
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, log := range logs {
		stream, err := s.stream(ctx, log.stream)
		if err == nil {
			err = x.catchUp(ctx, stream, &x.cursors[i])
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", log.stream, err)
		}
	}
	if x.view == nil || time.Now().After(x.view.until) {
		x.view = x.derive()
	}
	return x.view, nil
}

// indexed returns every entry, the expired ones and the copies made by decisions too.
func (s *Store) indexed(ctx context.Context) (entries []*summary, retention time.Duration, err error) {
	if _, err := s.current(ctx); err != nil {
		return nil, 0, err
	}
	s.index.mu.Lock()
	defer s.index.mu.Unlock()
	return slices.Clone(s.index.entries), s.index.retention, nil
}

func (x *index) catchUp(ctx context.Context, stream jetstream.Stream, at *cursor) error {
	info := stream.CachedInfo()
	name, state := info.Config.Name, info.State
	if retention := info.Config.MaxAge - sweepGrace; retention > 0 && retention != x.retention {
		x.retention, x.view = retention, nil
	}
	if !info.Created.Equal(at.created) || state.LastSeq < at.last {
		*at = cursor{created: info.Created}
		x.drop(name, func(uint64) bool { return true })
	}
	if state.FirstSeq > at.first {
		at.first = state.FirstSeq
		x.drop(name, func(sequence uint64) bool { return sequence < at.first })
	}
	if state.LastSeq == at.last {
		return nil
	}
	x.view = nil
	erased := map[uint64]bool{}
	defer func() {
		if len(erased) > 0 {
			x.drop(name, func(sequence uint64) bool { return erased[sequence] })
		}
	}()
	apply := func(sequence uint64, data []byte) {
		at.last = sequence
		var h heading
		if !skim(data, &h) || h.Format > Format {
			return // Left for the release that wrote it.
		}
		for _, sequence := range h.Erased {
			erased[sequence] = true
		}
		if h.Erased == nil {
			x.add(h.summary(Ref{name, sequence}))
		}
	}
	if state.LastSeq-at.last > batchSize {
		if len(x.groups) == 0 {
			x.groups = make(map[groupKey]*group, 2*state.Msgs) // for each entry, a text and a post
		}
		if err := readBulk(ctx, stream, at.last+1, apply); err != nil {
			return err
		}
	}
	for msg, err := range messagesFrom(ctx, stream, at.last+1) {
		if err != nil {
			return err
		}
		apply(msg.Sequence, msg.Data)
	}
	at.last = max(at.last, state.LastSeq)
	return nil
}
