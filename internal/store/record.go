package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// recordStream is a log of entries.
type recordStream struct{ stream, subject string }

// Anyone can get a post blocked without logging in, so those records have a log of their own,
// where a flood pushes out nothing else.
var (
	recordLog  = recordStream{"BYLINE_RECORDS", "byline.records"}
	blockedLog = recordStream{"BYLINE_BLOCKED", "byline.blocked"}
	logs       = [...]recordStream{recordLog, blockedLog}
)

const erasedSuffix = ".erased"

func (l recordStream) subjects() []string { return []string{l.subject, l.subject + erasedSuffix} }

// entry is a message of a log: a report, a report again with a decision on its text, or word to
// the other processes that messages of this log were erased.
type entry struct {
	Format   int         `json:"format"`
	Report   wire.Report `json:"report,omitzero"`
	Decision Decision    `json:"decision,omitzero"`
	Erased   []uint64    `json:"erased,omitempty"`
}

// Decision is a moderator's word on a text. It holds for every post with that text.
type Decision struct {
	// Label is [verdict.Undecided] after an undo.
	Label verdict.Decision `json:"label"`
	// By is the name of the moderator's token.
	By   string    `json:"by"`
	Time time.Time `json:"time"`
}

// Record is one flagged or blocked version of a post.
type Record struct {
	wire.Report
	Decision Decision
}

// Code is the reference code of the post.
func (r Record) Code() string { return r.Verdict.ID }

// Keep makes a record of the report.
func (s *Store) Keep(ctx context.Context, report wire.Report) (Ref, error) {
	log := recordLog
	if report.Blocked {
		log = blockedLog
	}
	return s.publish(ctx, log.subject, entry{Format: Format, Report: report})
}

// Defer puts the report among those that wait for a scorer.
func (s *Store) Defer(ctx context.Context, report wire.Report) (Ref, error) {
	return s.publish(ctx, waitingSubject, report)
}

// Announce sends the event to its subscribers.
func (s *Store) Announce(ctx context.Context, event verdict.Event) (Ref, error) {
	return s.publish(ctx, wire.EventSubjects+string(event.Kind), wire.Event{Format: wire.EventFormat, Event: event})
}

// NewEvent returns an event about the post of the report.
func NewEvent(kind verdict.EventKind, report wire.Report) verdict.Event {
	return verdict.Event{
		ID: report.Verdict.ID, Kind: kind, Time: time.Now().UTC(), Verdict: report.Verdict,
		Post: report.Post, Link: report.Link, Author: report.Author,
	}
}

// publish does not have JetStream drop repeats: the writer of the first copy may yet take it back.
func (s *Store) publish(ctx context.Context, subject string, value any) (Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return Ref{}, err
	}
	ack, err := s.js.Publish(ctx, subject, data)
	if err != nil {
		return Ref{}, fmt.Errorf("write to %s: %w", subject, err)
	}
	return Ref{ack.Stream, ack.Sequence}, nil
}

// load reads the full record. It returns [ErrNotFound] if that has just been erased.
func (s *Store) load(ctx context.Context, listed Listed) (Record, error) {
	data, err := s.get(ctx, listed.ref)
	if err != nil {
		return Record{}, err
	}
	var e entry
	err = json.Unmarshal(data, &e)
	return Record{Report: e.Report, Decision: *listed.Decision}, err
}

// each calls f with each of the records that is still there, in full.
func (s *Store) each(ctx context.Context, records []Listed, f func(Record) error) error {
	for _, listed := range records {
		record, err := s.load(ctx, listed)
		if err == nil {
			err = f(record)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// Decide records what a moderator made of the text of the post with this code, lets the text pass
// or no longer pass on every scorer, and tells subscribers. [verdict.Undecided] undoes a decision.
func (s *Store) Decide(ctx context.Context, code string, label verdict.Decision, by string) error {
	record, related, err := s.Get(ctx, code)
	if err != nil {
		return err
	}
	// With the report in the entry, a decision on a blocked post outlasts a flood of others.
	decision := Decision{Label: label, By: by, Time: time.Now().UTC()}
	ref, err := s.publish(ctx, recordLog.subject, entry{Format: Format, Report: record.Report, Decision: decision})
	if err != nil {
		return err
	}
	if held, err := s.Holds(ctx, related.own); err == nil && !held {
		// The post was erased meanwhile, and this copy must not bring it back.
		return errors.Join(ErrNotFound, s.Shred(ctx, ref))
	}
	if err := s.setAppeal(ctx, record.Digest, label == verdict.DecidedHuman); err != nil {
		return err
	}
	return s.each(ctx, related.accepted(record.Digest), func(r Record) error {
		event := NewEvent(verdict.EventDecided, r.Report)
		event.ID, event.Decision = r.Code()+"-"+rand.Text(), label
		_, err := s.Announce(ctx, event)
		return err
	})
}

func (s *Store) setAppeal(ctx context.Context, digest string, upheld bool) error {
	appeals, err := s.bucket(ctx, wire.AppealsBucket)
	if err != nil {
		return err
	}
	if upheld {
		_, err = appeals.Put(ctx, digest, fmt.Appendf(nil, `{"format":%d}`, Format))
		return err
	}
	// Deleting a key that is not there would write its name.
	if _, err = appeals.Get(ctx, digest); errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil
	}
	return appeals.Purge(ctx, digest)
}
