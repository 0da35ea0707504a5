package generator

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// allowance counts a day's tokens.
type allowance struct {
	perDay int

	mu   sync.Mutex
	day  time.Time
	used int
}

// reserve sets aside the most that a call can use. Its result settles the account with what it did use.
func (a *allowance) reserve(now time.Time, most int) (settle func(used int), err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	day := now.Truncate(24 * time.Hour)
	if day.After(a.day) {
		a.day, a.used = day, 0
	}
	if a.used+most > a.perDay {
		return nil, fmt.Errorf("%w: the day's %d tokens are spent", ErrPaused, a.perDay)
	}
	a.used += most
	return func(used int) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.day.Equal(day) {
			a.used += used - most
		}
	}, nil
}

// longestPause is the longest Retry-After that a caller sits out.
const longestPause = 20 * time.Second

// pause holds back all calls until the time that the LLM asked for.
type pause struct {
	mu    sync.Mutex
	until time.Time
}

func (p *pause) extend(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(d); until.After(p.until) {
		p.until = until
	}
}

func (p *pause) wait(ctx context.Context) error {
	for {
		p.mu.Lock()
		until := p.until
		p.mu.Unlock()
		left := time.Until(until)
		if left <= 0 {
			return nil
		}
		if deadline, ok := ctx.Deadline(); left > longestPause || ok && deadline.Before(until) {
			return fmt.Errorf("%w: it wants no call for %v", ErrPaused, left.Round(time.Second))
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// firstLatency stands in until a call has been timed. It is more than a poster's usual budget.
const firstLatency = time.Second

// latency follows a slow call at once and fast calls gradually, since guessing too low costs a
// poster the whole budget.
type latency struct {
	mu   sync.Mutex
	last time.Duration
}

// observe takes the time of a call, or a lower bound on it if the call was given up.
func (l *latency) observe(d time.Duration, finished bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !finished:
		l.last = max(2*d, l.last, firstLatency)
	case d > l.last:
		l.last = d
	default:
		l.last -= (l.last - d) / 4
	}
}

func (l *latency) estimate() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == 0 {
		return firstLatency
	}
	return l.last
}
