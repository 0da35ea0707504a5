package store

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// Filter names a list of records.
type Filter string

// The lists. Each has one record for a group of edits and repeats.
const (
	// Open is the posts that are on the forum and have no decision.
	Open Filter = "open"
	// Blocked is the blocked posts that have no decision.
	Blocked Filter = "blocked"
	Decided Filter = "decided"
)

func (s *Listed) filter() Filter {
	switch {
	case s.Decision.Label != verdict.Undecided:
		return Decided
	case s.Blocked:
		return Blocked
	default:
		return Open
	}
}

// Query asks for a part of a list.
type Query struct {
	Filter Filter
	// Search is a part of a reference code or of an author's name. It replaces Filter, and looks
	// at every version.
	Search        string
	Offset, Limit int
}

// Row is a record in a list.
type Row struct {
	Record
	Versions int
}

// Page is a part of a list, newest first.
type Page struct {
	Rows []Row
	// Total is the length of the whole list.
	Total int
	// Sizes is the length of each filter's list.
	Sizes map[Filter]int
}

// List answers the query.
func (s *Store) List(ctx context.Context, q Query) (Page, error) {
	v, err := s.current(ctx)
	if err != nil {
		return Page{}, err
	}
	page := Page{Sizes: map[Filter]int{}}
	author, code := strings.ToLower(q.Search), plainCode(q.Search)
	var shown []Listed
	for i := range v.records {
		r := &v.records[i]
		if r.Versions > 0 {
			page.Sizes[r.filter()]++
		}
		match := r.Versions > 0 && r.filter() == q.Filter
		if q.Search != "" {
			match = strings.Contains(r.lowerAuthor, author) || len(code) >= 4 && strings.Contains(r.plainCode, code)
		}
		if !match {
			continue
		}
		if page.Total >= q.Offset && len(shown) < q.Limit {
			shown = append(shown, *r)
		}
		page.Total++
	}
	for i, listed := range shown {
		err := s.each(ctx, shown[i:i+1], func(r Record) error {
			page.Rows = append(page.Rows, Row{r, listed.Versions})
			return nil
		})
		if err != nil {
			return Page{}, err
		}
	}
	return page, nil
}

// plainCode forgives the ways in which people copy a code.
func plainCode(code string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '-' || r == ' ':
			return -1
		case r == '0': // Codes have the letters O and I, and not these digits.
			return 'O'
		case r == '1':
			return 'I'
		case 'a' <= r && r <= 'z':
			return r - 'a' + 'A'
		}
		return r
	}, code)
}

// Related is the versions of a post and the other posts with its text, itself included, newest first.
type Related struct {
	Versions []Listed
	own      Ref
}

// accepted returns the posts that have this text on the forum, as far as the records tell.
func (r Related) accepted(digest string) []Listed {
	return slices.DeleteFunc(slices.Clone(r.Versions), func(s Listed) bool { return s.Blocked || s.digest != digest })
}

// Get returns the record with this code, or [ErrNotFound].
func (s *Store) Get(ctx context.Context, code string) (Record, Related, error) {
	v, err := s.current(ctx)
	if err != nil {
		return Record{}, Related{}, err
	}
	at := slices.IndexFunc(v.records, func(r Listed) bool { return r.Code == code })
	if at < 0 {
		return Record{}, Related{}, ErrNotFound
	}
	own := v.records[at]
	related := Related{own: own.ref}
	for _, r := range v.records {
		if r.repeats == own.repeats || own.edits != nil && r.edits == own.edits {
			related.Versions = append(related.Versions, r)
		}
	}
	record, err := s.load(ctx, own)
	return record, related, err
}

// ExportDecisions writes each text that stands decided as human or machine, once, as the JSON
// Lines that training and calibration read.
func (s *Store) ExportDecisions(ctx context.Context, w io.Writer) error {
	v, err := s.current(ctx)
	if err != nil {
		return err
	}
	var decided []Listed
	for _, r := range slices.Backward(v.records) {
		if r.Decision.Label == verdict.DecidedHuman || r.Decision.Label == verdict.DecidedMachine {
			decided = append(decided, r)
		}
	}
	type line struct {
		ID      string           `json:"id"`
		Text    string           `json:"text"`
		Label   verdict.Decision `json:"label"`
		Prompt  string           `json:"prompt"`
		Source  string           `json:"source"`
		Created time.Time        `json:"created"`
		Markup  verdict.Markup   `json:"markup,omitempty"`
	}
	out, written := json.NewEncoder(w), map[string]bool{}
	return s.each(ctx, decided, func(r Record) error {
		if len(r.Text) == 0 || written[r.Digest] {
			return nil
		}
		written[r.Digest] = true
		return out.Encode(line{r.Code(), string(r.Text), r.Decision.Label, r.Prompt, "review", r.Time, r.Markup})
	})
}
