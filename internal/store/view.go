package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// groupKey names a text or a post. The site tells apart the posts of forums that share the store.
type groupKey struct{ digest, site, post string }

// postKey is the zero value for a blocked post, whose name only the poster has vouched for.
func (s *summary) postKey() groupKey {
	if s.Blocked || s.post == "" {
		return groupKey{}
	}
	return groupKey{site: s.site, post: s.post}
}

// group spares [index.derive] a map lookup for each entry, which would be most of a page's time.
type group struct {
	key     groupKey
	members int
	derived
}

// derived is what [index.derive] notes about a group as it goes.
type derived struct {
	// head stands for the group in a list. A text's blocked posts have their own, in another list.
	head, blockedHead *Listed
	decided           *summary
}

func (x *index) add(s *summary) {
	join := func(key groupKey) *group {
		g := x.groups[key]
		if g == nil {
			g = &group{key: key}
			x.groups[key] = g
		}
		g.members++
		return g
	}
	s.repeats = join(groupKey{digest: s.digest})
	if post := s.postKey(); post != (groupKey{}) {
		s.edits = join(post)
	}
	x.entries = append(x.entries, s)
}

func (x *index) drop(stream string, gone func(sequence uint64) bool) {
	x.view = nil
	x.entries = slices.DeleteFunc(x.entries, func(s *summary) bool {
		if s.ref.Stream != stream || !gone(s.ref.Sequence) {
			return false
		}
		for _, g := range []*group{s.repeats, s.edits} {
			if g != nil {
				if g.members--; g.members == 0 {
					delete(x.groups, g.key)
				}
			}
		}
		return true
	})
}

// Listed is a record without its text.
type Listed struct {
	*summary
	// Decision is the latest on the record's text. It is never nil.
	Decision *Decision
	// Versions counts the edits and repeats that this record stands for in a list, itself included.
	// It is 0 if another record stands for this one.
	Versions int
}

// view is derived from the entries, and never changed afterwards.
type view struct {
	// records has one element for each code, newest first.
	records []Listed
	// appeals are the digests of the texts that stand decided as human.
	appeals map[string]bool
	// until is when the oldest record expires.
	until time.Time
}

// derive groups the records. An edit stands for the earlier versions of its post, and of the
// posts that now have one text, the newest stands for the others.
func (x *index) derive() *view {
	slices.SortFunc(x.entries, func(a, b *summary) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Code, b.Code), a.decision.Time.Compare(b.decision.Time))
	})
	for _, e := range x.entries {
		if e.repeats.derived = (derived{}); e.edits != nil {
			e.edits.derived = derived{}
		}
	}
	oldest := time.Now()
	expired := oldest.Add(-x.retention)
	v := &view{records: make([]Listed, 0, len(x.entries)), appeals: map[string]bool{}}
	for _, e := range slices.Backward(x.entries) {
		if e.Time.Before(expired) {
			break
		}
		oldest = e.Time
		// All decisions are in one log, whose order does not depend on the processes' clocks.
		if last := e.repeats.decided; e.decision.By != "" && (last == nil || last.ref.Sequence < e.ref.Sequence) {
			e.repeats.decided = e
		}
		if n := len(v.records); n == 0 || v.records[n-1].Code != e.Code {
			v.records = append(v.records, Listed{summary: e, Decision: &e.decision})
		}
	}
	v.until = oldest.Add(x.retention)
	for i := range v.records {
		r := &v.records[i]
		if decided := r.repeats.decided; decided != nil {
			r.Decision = &decided.decision
			v.appeals[r.digest] = r.Decision.Label == verdict.DecidedHuman
		}
		r.head().Versions++
	}
	return v
}

// head returns the record that stands for r. It must be called for the newest records first.
func (r *Listed) head() *Listed {
	if r.edits != nil && r.edits.head != nil {
		return r.edits.head
	}
	head := &r.repeats.head
	if r.Blocked {
		head = &r.repeats.blockedHead
	}
	if *head = cmp.Or(*head, r); r.edits != nil {
		r.edits.head = *head
	}
	return *head
}
