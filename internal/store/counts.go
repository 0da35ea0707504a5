package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// countDays is how many days of counts are kept.
const countDays = 30

// day is the value of a key of the bucket, which is a date in UTC.
type day struct {
	Format int                 `json:"format"`
	Hours  map[int]wire.Counts `json:"hours"`
}

func readDay(ctx context.Context, bucket jetstream.KeyValue, at time.Time) (d day, revision uint64, err error) {
	d = day{Format: Format, Hours: map[int]wire.Counts{}}
	stored, err := bucket.Get(ctx, at.Format(time.DateOnly))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return d, 0, nil
	}
	if err != nil {
		return d, 0, err
	}
	err = json.Unmarshal(stored.Value(), &d)
	return d, stored.Revision(), err
}

// Count adds counts to those of the hour that holds the given time.
func (s *Store) Count(ctx context.Context, at time.Time, counts wire.Counts) error {
	bucket, err := s.bucket(ctx, countBucket)
	if err != nil {
		return err
	}
	for at = at.UTC(); ; {
		d, revision, err := readDay(ctx, bucket, at)
		if err != nil {
			return err
		}
		sum := d.Hours[at.Hour()]
		sum.Add(counts)
		d.Hours[at.Hour()] = sum
		data, err := json.Marshal(d)
		if err != nil {
			return err
		}
		// The update fails in this way when another process got there first.
		if _, err = bucket.Update(ctx, at.Format(time.DateOnly), data, revision); !errors.Is(err, jetstream.ErrKeyRevisionMismatch) {
			return err
		}
	}
}

// Period is what happened in a stretch of time.
type Period struct {
	Start time.Time
	wire.Counts
	// Upheld and Overturned count the flags of this period's posts that moderators called machine
	// and human. A group of edits and repeats counts once.
	Upheld, Overturned int
}

// History returns the last n periods, oldest first. A period's length is a whole number of hours.
func (s *Store) History(ctx context.Context, n int, length time.Duration) ([]Period, error) {
	now := time.Now().UTC()
	start := now.Truncate(length).Add(-time.Duration(n-1) * length)
	periods := make([]Period, n)
	for i := range periods {
		periods[i].Start = start.Add(time.Duration(i) * length)
	}
	period := func(t time.Time) *Period {
		if i := int(t.Sub(start) / length); !t.Before(start) && i < n {
			return &periods[i]
		}
		return new(Period)
	}

	bucket, err := s.bucket(ctx, countBucket)
	if err != nil {
		return nil, err
	}
	for date := start.Truncate(24 * time.Hour); !date.After(now); date = date.AddDate(0, 0, 1) {
		d, _, err := readDay(ctx, bucket, date)
		if err != nil {
			return nil, err
		}
		for hour, counts := range d.Hours {
			period(date.Add(time.Duration(hour) * time.Hour)).Add(counts)
		}
	}

	v, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	for i := range v.records {
		switch r := &v.records[i]; {
		case r.Versions == 0 || r.Label == verdict.Unscored:
		case r.Decision.Label == verdict.DecidedMachine:
			period(r.Time).Upheld++
		case r.Decision.Label == verdict.DecidedHuman:
			period(r.Time).Overturned++
		}
	}
	return periods, nil
}
