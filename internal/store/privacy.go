package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// ErrNoSubject means that a [Subject] names nobody and nothing, or both an author and a post.
var ErrNoSubject = errors.New("name either an author or a post")

// Subject is the author or the post that an export or an erasure is about.
type Subject struct {
	// Author is the whole name, in any letter case.
	Author string `json:"author,omitempty"`
	// Post is a reference code, a link, or the forum's own name for the post.
	Post string `json:"post,omitempty"`
}

// matcher returns a test for the messages that name the subject.
func (subject Subject) matcher() func(*summary) bool {
	if subject.Author != "" {
		author := strings.ToLower(subject.Author)
		return func(s *summary) bool { return s.lowerAuthor == author }
	}
	code := plainCode(subject.Post)
	return func(s *summary) bool {
		// A request that can be read in several ways has a record for each: CODE, CODE-2 and so on.
		return s.link == subject.Post || s.post == subject.Post || s.plainCode == code ||
			strings.Count(s.Code, "-") == 2 && plainCode(s.Code[:strings.LastIndex(s.Code, "-")]) == code
	}
}

// find returns every stored message about the subject. It reads the stores in the order in which
// a report passes through them, so that one on its way is not missed.
func (s *Store) find(ctx context.Context, subject Subject) ([]*summary, error) {
	if (subject.Author == "") == (subject.Post == "") {
		return nil, ErrNoSubject
	}
	var all []*summary
	for _, stream := range []string{ReportStream, WaitingStream, wire.EventStream} {
		for msg, err := range s.messages(ctx, stream) {
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", stream, err)
			}
			// An event names its post and author with the same keys as a report.
			var h heading
			if skim(msg.Data, &h.Report) {
				all = append(all, h.summary(Ref{stream, msg.Sequence}))
			}
		}
	}
	entries, _, err := s.indexed(ctx)
	if err != nil {
		return nil, err
	}
	all = append(all, entries...)

	// A post's other versions belong to it, and so do blocked tries at the same text, for which the
	// forum never named an author.
	names, posts, texts := subject.matcher(), map[groupKey]bool{}, map[string]bool{}
	var found []*summary
	take := func(belongs func(*summary) bool) {
		all = slices.DeleteFunc(all, func(m *summary) bool {
			if !belongs(m) {
				return false
			}
			found, posts[m.postKey()], texts[m.digest] = append(found, m), m.postKey() != groupKey{}, true
			return true
		})
	}
	take(names)
	take(func(m *summary) bool { return (subject.Post != "" || m.Author == "") && posts[m.postKey()] })
	take(func(m *summary) bool { return m.Blocked && m.Author == "" && texts[m.digest] })
	return found, nil
}

// Holdings is all that is stored about a subject.
type Holdings struct {
	Format  int     `json:"format"`
	Subject Subject `json:"subject"`
	// Records has a post once more for each decision on it.
	Records []HeldPost `json:"records"`
	// Waiting posts have no verdict or record yet.
	Waiting []HeldPost `json:"waiting"`
	// Events have not yet reached a webhook or a callback.
	Events []verdict.Event `json:"events"`
}

// HeldPost is a report with its text in readable form.
type HeldPost struct {
	wire.Report
	Text     string   `json:"text,omitempty"`
	Decision Decision `json:"decision,omitzero"`
}

// Export returns all that is stored about the subject.
func (s *Store) Export(ctx context.Context, subject Subject) (Holdings, error) {
	held := Holdings{Format: Format, Subject: subject, Records: []HeldPost{}, Waiting: []HeldPost{}, Events: []verdict.Event{}}
	found, err := s.find(ctx, subject)
	if err != nil {
		return held, err
	}
	for _, m := range found {
		data, err := s.get(ctx, m.ref)
		if err == nil {
			err = held.add(m.ref.Stream, data)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return held, err
		}
	}
	return held, nil
}

func (h *Holdings) add(stream string, data []byte) (err error) {
	var e entry
	switch stream {
	case wire.EventStream:
		var event verdict.Event
		err = json.Unmarshal(data, &event)
		h.Events = append(h.Events, event)
	case ReportStream, WaitingStream:
		err = json.Unmarshal(data, &e.Report)
		h.Waiting = append(h.Waiting, HeldPost{Report: e.Report, Text: string(e.Report.Text)})
	default:
		err = json.Unmarshal(data, &e)
		h.Records = append(h.Records, HeldPost{e.Report, string(e.Report.Text), e.Decision})
	}
	return err
}

// Erase overwrites all that is stored about the subject, has the scorers forget its texts, and
// returns the number of messages erased.
func (s *Store) Erase(ctx context.Context, subject Subject) (int, error) {
	erased := map[Ref]bool{}
	// The desk may have passed a report on between its being found and erased: look again.
	for {
		found, err := s.find(ctx, subject)
		found = slices.DeleteFunc(found, func(m *summary) bool { return erased[m.ref] })
		if err != nil || len(found) == 0 {
			return len(erased), err
		}
		if err := s.erase(ctx, found); err != nil {
			return len(erased), err
		}
		for _, m := range found {
			erased[m.ref] = true
		}
	}
}

// erase takes the messages last: if it fails part way, another try finds what is left by them.
func (s *Store) erase(ctx context.Context, found []*summary) error {
	entries, _, err := s.indexed(ctx)
	if err != nil {
		return err
	}
	v, err := s.current(ctx)
	if err != nil {
		return err
	}
	doomed, digests := map[Ref]bool{}, map[string]bool{}
	var refs []Ref
	for _, m := range found {
		doomed[m.ref], digests[m.digest], refs = true, true, append(refs, m.ref)
	}
	// An appeal stays only if it was also upheld on someone else's post of the same text.
	shared := map[string]bool{}
	for _, e := range entries {
		if !doomed[e.ref] && e.decision.Label == verdict.DecidedHuman {
			shared[e.digest] = v.appeals[e.digest]
		}
	}
	delete(digests, "") // Events have none.
	for digest := range digests {
		if !shared[digest] {
			if err := s.setAppeal(ctx, digest, false); err != nil {
				return err
			}
		}
		if err := s.Forget(digest); err != nil {
			return err
		}
	}
	return s.Shred(ctx, refs...)
}

// Forget has every scorer drop what it has cached for the text with this digest.
func (s *Store) Forget(digest string) error {
	return s.js.Conn().Publish(wire.ForgetSubject, []byte(digest))
}
