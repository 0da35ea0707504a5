package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/verdict"
)

// Summary is a record without its text.
type Summary struct {
	Code, Author string
	Time         time.Time
	Label        verdict.Label
	Blocked      bool
	Decision     Decision
	// Versions counts the edits and repeats that this record stands for in a list, itself included.
	Versions int

	ref          Ref
	digest, link string
	post, site   string
}

// postKey tells apart posts with one name on two forums that share the store. It is the zero
// value for a blocked post, whose name only the poster has vouched for.
type postKey struct{ site, post string }

func (s *Summary) postKey() postKey {
	if s.Blocked || s.post == "" {
		return postKey{}
	}
	return postKey{s.site, s.post}
}

// index is what this process has read of the logs. Each query first reads what is new in them,
// so it sees every earlier write of every process.
type index struct {
	mu        sync.Mutex
	cursors   [len(logs)]cursor
	entries   []*Summary
	retention time.Duration
	view      *view // nil when it has to be derived again
}

type cursor struct {
	created     time.Time
	first, last uint64
}

// view is derived from the entries, and never changed afterwards.
type view struct {
	// records has one summary for each code, newest first. Those with Versions above 0 head a group.
	records []Summary
	// appeals are the digests of the texts that stand decided as human.
	appeals map[string]bool
	// until is when the oldest record expires.
	until time.Time
}

func newIndex() index { return index{retention: DefaultRetention} }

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
func (s *Store) indexed(ctx context.Context) (entries []*Summary, retention time.Duration, err error) {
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
	err := readFrom(ctx, stream, at.last+1, func(sequence uint64, data []byte) {
		at.last = sequence
		var e entry
		if json.Unmarshal(data, &e) != nil || e.Format > Format {
			return // Left for the release that wrote it.
		}
		for _, sequence := range e.Erased {
			erased[sequence] = true
		}
		if e.Erased == nil {
			x.entries = append(x.entries, summarise(e, Ref{name, sequence}))
		}
	})
	if len(erased) > 0 {
		x.drop(name, func(sequence uint64) bool { return erased[sequence] })
	}
	if err == nil {
		at.last = max(at.last, state.LastSeq)
	}
	return err
}

func (x *index) drop(stream string, gone func(sequence uint64) bool) {
	x.entries = slices.DeleteFunc(x.entries, func(s *Summary) bool { return s.ref.Stream == stream && gone(s.ref.Sequence) })
	x.view = nil
}

// readFrom calls f for the messages that the stream has now, from the given sequence on.
func readFrom(ctx context.Context, stream jetstream.Stream, from uint64, f func(uint64, []byte)) error {
	const batchSize = 256
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return err
	}
	info := consumer.CachedInfo()
	defer stream.DeleteConsumer(context.WithoutCancel(ctx), info.Name) //nolint:errcheck // It also expires.
	var read uint64
	for read < info.NumPending {
		batch, err := consumer.Fetch(int(min(batchSize, info.NumPending-read)), jetstream.FetchMaxWait(2*time.Second))
		if err != nil {
			return err
		}
		before := read
		for msg := range batch.Messages() {
			meta, err := msg.Metadata()
			if err != nil {
				return err
			}
			if read++; meta.Sequence.Consumer != read {
				return fmt.Errorf("message %d was lost on the way", read)
			}
			f(meta.Sequence.Stream, msg.Data())
		}
		if err := cmp.Or(batch.Error(), ctx.Err()); err != nil {
			return err
		}
		if read == before {
			// Either the rest was deleted meanwhile, or it did not arrive.
			now, err := consumer.Info(ctx)
			if err == nil && (now.NumPending > 0 || now.Delivered.Consumer != read) {
				err = fmt.Errorf("message %d did not arrive", read+1)
			}
			return err
		}
	}
	return nil
}

func summarise(e entry, ref Ref) *Summary {
	r := e.Report
	s := &Summary{
		Code: r.Verdict.ID, Author: r.Author, Time: r.Time, Label: r.Verdict.Label, Blocked: r.Blocked,
		Decision: e.Decision, ref: ref, digest: r.Digest, link: r.Link, post: r.Post,
	}
	if link, err := url.Parse(r.Link); err == nil {
		s.site = link.Host
	}
	return s
}

// derive groups the records. An edit stands for the earlier versions of its post, and of the
// posts that now have one text, the newest stands for the others.
func (x *index) derive() *view {
	slices.SortFunc(x.entries, func(a, b *Summary) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Code, b.Code), a.Decision.Time.Compare(b.Decision.Time))
	})
	now := time.Now()
	v := &view{records: make([]Summary, 0, len(x.entries)), appeals: map[string]bool{}, until: now.Add(x.retention)}
	decisions := map[string]*Summary{}
	for _, e := range slices.Backward(x.entries) {
		expiry := e.Time.Add(x.retention)
		if expiry.Before(now) {
			break
		}
		v.until = expiry
		// All decisions are in one log, whose order does not depend on the processes' clocks.
		if e.Decision.By != "" && (decisions[e.digest] == nil || decisions[e.digest].ref.Sequence < e.ref.Sequence) {
			decisions[e.digest] = e
		}
		if n := len(v.records); n == 0 || v.records[n-1].Code != e.Code {
			v.records = append(v.records, *e)
		}
	}

	type textKey struct {
		digest  string
		blocked bool
	}
	byPost, byText := make(map[postKey]*Summary, len(v.records)), make(map[textKey]*Summary, len(v.records))
	for i := range v.records {
		r := &v.records[i]
		if decided := decisions[r.digest]; decided != nil {
			r.Decision = decided.Decision
			v.appeals[r.digest] = r.Decision.Label == verdict.DecidedHuman
		}
		post, text := r.postKey(), textKey{r.digest, r.Blocked}
		head := byPost[post]
		if head == nil {
			if head = byText[text]; head == nil {
				head, byText[text] = r, r
			}
			if post != (postKey{}) {
				byPost[post] = head
			}
		}
		head.Versions++
	}
	return v
}
