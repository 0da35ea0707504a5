// Package batch scores a stream of records in parallel, and writes the verdicts in input order.
package batch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

// readAhead is how many records may wait behind a slow one, besides those being scored.
const readAhead = 128

// Job says how to score records and show the verdicts.
type Job struct {
	Pipeline *scorer.Pipeline
	// Workers is the number of records that are scored at once.
	Workers int
	Markup  verdict.Markup
	Rates   verdict.Rates
	// Budget is the time for one record. Zero means no limit.
	Budget        time.Duration
	JSON, Explain bool
	// Out gets the verdicts, and Log a line for each bad row.
	Out, Log io.Writer
	// Progress, if set, is called with the totals so far after each record.
	Progress func(Totals)
}

// Totals counts the verdicts of a run.
type Totals struct {
	Human, Suspect, Machine, Unscored int
	// BadRows could not be read. They count as unscored too.
	BadRows int
}

func (t Totals) String() string {
	return fmt.Sprintf("%d scored: %d human, %d suspect, %d machine; %d unscored",
		t.Human+t.Suspect+t.Machine, t.Human, t.Suspect, t.Machine, t.Unscored)
}

func (t *Totals) add(label verdict.Label) {
	switch label {
	case verdict.Human:
		t.Human++
	case verdict.Suspect:
		t.Suspect++
	case verdict.Machine:
		t.Machine++
	case verdict.Unscored:
		t.Unscored++
	}
}

// item is a record on its way. Its verdict and explanation are set before done is closed.
type item struct {
	record dataset.Record
	err    error
	done   chan struct{}

	verdict     verdict.Verdict
	explanation *scorer.Explanation
}

// Run scores every record. A bad row gets an unreadable verdict, so that the output has one for each
// row. Any other error ends the run, after the verdicts before it.
func (j Job) Run(ctx context.Context, records iter.Seq2[dataset.Record, error]) (Totals, error) {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()

	ordered, work := make(chan *item, readAhead+j.Workers), make(chan *item, readAhead)
	go feed(ctx, records, ordered, work) // Not waited for: a read from a terminal cannot be stopped.
	for range j.Workers {
		workers.Go(func() {
			for it, ok := receive(ctx, work, nil); ok; it, ok = receive(ctx, work, nil) {
				j.score(ctx, it)
				close(it.done)
			}
		})
	}
	out := bufio.NewWriter(j.Out)
	totals, err := j.write(ctx, ordered, out)
	if err == nil {
		err = ctx.Err()
	}
	if flushErr := out.Flush(); err == nil {
		err = flushErr
	}
	return totals, err
}

func feed(ctx context.Context, records iter.Seq2[dataset.Record, error], queues ...chan<- *item) {
	for _, queue := range queues {
		defer close(queue)
	}
	for record, err := range records {
		it := &item{record: record, err: err, done: make(chan struct{})}
		for _, queue := range queues {
			select {
			case queue <- it:
			case <-ctx.Done():
				return
			}
		}
	}
}

// receive takes from a channel until ctx ends. If it has to wait, it first flushes out, so that a
// program at the other end of a pipe gets each verdict when it is ready.
func receive[T any](ctx context.Context, from <-chan T, out *bufio.Writer) (value T, ok bool) {
	select {
	case value, ok = <-from:
		return value, ok
	default:
	}
	if out != nil {
		_ = out.Flush() // The writer keeps the error for its next write.
	}
	select {
	case value, ok = <-from:
	case <-ctx.Done():
	}
	return value, ok
}

func (j Job) score(ctx context.Context, it *item) {
	if it.err != nil {
		return
	}
	if j.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.Budget)
		defer cancel()
	}
	// Public, because whoever names both a file and an LLM means the one to go to the other.
	r := it.record
	post := verdict.Post{ID: r.ID, Text: r.Text, Prompt: r.Prompt, Markup: j.Markup, Rates: j.Rates, Public: true}
	if post.ID == "" {
		post.ID = place(r.File, r.Line)
	}
	if j.Explain {
		it.explanation = new(scorer.Explanation)
		it.verdict, *it.explanation = j.Pipeline.Explain(ctx, post)
	} else {
		it.verdict = j.Pipeline.Score(ctx, post)
	}
}

func place(file string, line int) string { return fmt.Sprintf("%s:%d", file, line) }

func (j Job) write(ctx context.Context, ordered <-chan *item, out *bufio.Writer) (totals Totals, err error) {
	show := tableWriter(out)
	if j.JSON {
		show = jsonWriter(out)
	}
	for it, ok := receive(ctx, ordered, out); ok; it, ok = receive(ctx, ordered, out) {
		if receive(ctx, it.done, out); ctx.Err() != nil {
			break
		}
		if bad, isRow := errors.AsType[*dataset.RowError](it.err); isRow {
			totals.BadRows++
			it.verdict = verdict.NotScored(place(bad.File, bad.Line), verdict.Unreadable)
			fmt.Fprintln(j.Log, printable(bad.Error()))
		} else if it.err != nil {
			return totals, it.err
		}
		if err := show(it); err != nil {
			return totals, err
		}
		if totals.add(it.verdict.Label); j.Progress != nil {
			j.Progress(totals)
		}
	}
	return totals, nil
}
