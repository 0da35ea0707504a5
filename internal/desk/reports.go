package desk

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// lateBudget leaves time for an LLM to write Text B, and for every window of the longest post.
const lateBudget = time.Minute

// job is a report from one of the queues.
type job struct {
	wire.Report
	source  store.Ref
	written []store.Ref
}

// wrote notes a message that has to go if the post turns out to have been erased.
func (j *job) wrote(ref store.Ref, err error) error {
	if err == nil {
		j.written = append(j.written, ref)
	}
	return err
}

func (d *Desk) handler(step func(context.Context, *job) error) func(context.Context, jetstream.Msg) error {
	return func(ctx context.Context, msg jetstream.Msg) error {
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		j := &job{source: store.Ref{Stream: meta.Stream, Sequence: meta.Sequence.Stream}}
		err = json.Unmarshal(msg.Data(), &j.Report)
		if j.Format > wire.ReportFormat {
			return fmt.Errorf("a report has format %d: upgrade this process", j.Format)
		}
		if err != nil || j.Format == 0 {
			d.Logger.Warn("dropped a message that is no report", "stream", meta.Stream)
			return nil
		}
		if j.Verdict.ID == "" {
			j.Verdict.ID = rand.Text()
		}
		if j.Time.IsZero() {
			j.Time = meta.Timestamp
		}
		err = step(ctx, j)
		// An erasure that took the report while it was being worked on could not see what came of it.
		gone := d.checkSource(ctx, j)
		if errors.Is(gone, errErased) {
			return errors.Join(gone, d.Store.Forget(j.Digest), d.Store.Shred(ctx, j.written...))
		}
		return cmp.Or(err, gone)
	}
}

// errErased is a failure like any other, because a server that cannot read a message also says
// that it is gone. If it really is, there is nothing left to try again.
var errErased = errors.New("the report is gone from its queue")

func (d *Desk) checkSource(ctx context.Context, j *job) error {
	held, err := d.Store.Holds(ctx, j.source)
	if err == nil && !held {
		return errErased
	}
	return err
}

// sort sends a new report on its way.
func (d *Desk) sort(ctx context.Context, j *job) error {
	switch {
	case j.Blocked:
		return j.wrote(d.Store.Keep(ctx, j.Report))
	case len(j.Text) == 0:
		return nil // A private post is neither scored later nor shown.
	case j.Verdict.Final():
		return d.conclude(ctx, j, j.Verdict.Label)
	default:
		return j.wrote(d.Store.Defer(ctx, j.Report))
	}
}

// rescore asks for the verdict that there was no time for.
func (d *Desk) rescore(ctx context.Context, j *job) error {
	budget, cancel := context.WithTimeout(ctx, lateBudget)
	defer cancel()
	// Without an id, the post is not counted a second time in the plots.
	v := d.Client.Score(budget, verdict.Post{Text: string(j.Text), Markup: j.Markup, Prompt: j.Prompt, Public: true, Rates: j.Rates})
	if v.Reason.Transient() {
		return fmt.Errorf("no late verdict yet: %s", v.Reason)
	}
	if err := d.checkSource(ctx, j); err != nil {
		return err
	}
	first := j.Verdict
	v.ID, v.Provisional = first.ID, false // Nobody asks a third time.
	j.Verdict = v
	return d.conclude(ctx, j, first.Label)
}

// conclude acts on the last verdict on a post that went on to the forum with the first label.
func (d *Desk) conclude(ctx context.Context, j *job, first verdict.Label) error {
	if j.Verdict.Flagged() {
		if err := j.wrote(d.Store.Keep(ctx, j.Report)); err != nil {
			return err
		}
	}
	event := store.NewEvent(verdict.EventFlagged, j.Report)
	switch {
	case first == verdict.Unscored:
		event.Kind, event.Previous = verdict.EventLate, first
	case first != j.Verdict.Label:
		event.Kind, event.Previous = verdict.EventRevised, first
	case !j.Verdict.Flagged():
		return nil
	}
	return j.wrote(d.Store.Announce(ctx, event))
}
