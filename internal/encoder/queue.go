package encoder

import (
	"container/list"
	"context"
	"slices"
	"sync"
)

// job is one call of Encode.
type job struct {
	ctx    context.Context
	tokens func(i int) []int32
	done   chan struct{}

	// The queue's lock guards these.
	place *list.Element
	next  int

	mu      sync.Mutex
	outputs []Output
	left    int
	err     error
}

func newJob(ctx context.Context, windows int, tokens func(int) []int32) *job {
	return &job{ctx: ctx, tokens: tokens, done: make(chan struct{}), outputs: make([]Output, windows), left: windows}
}

// result returns the outputs up to the first window that is not finished.
func (j *job) result() ([]Output, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	finished := 0
	for finished < len(j.outputs) && j.outputs[finished].Embedding != nil {
		finished++
	}
	return slices.Clone(j.outputs[:finished]), j.err
}

// window is a job's i-th window.
type window struct {
	job *job
	i   int
	ids []int32
}

// finish records a window's outcome. The last output or the first error ends the job.
func (w window) finish(output Output, err error) {
	j := w.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err != nil {
		return
	}
	j.outputs[w.i], j.err = output, err
	if j.left--; j.left == 0 || err != nil {
		close(j.done)
	}
}

// queue hands out the windows of its jobs in turn, so that a short post waits for one window of each
// long one and no more.
type queue struct {
	mu     sync.Mutex
	added  sync.Cond
	jobs   list.List
	closed bool
}

func newQueue() *queue {
	q := &queue{}
	q.added.L = &q.mu
	return q
}

func (q *queue) add(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	j.place = q.jobs.PushBack(j)
	q.added.Signal()
}

// remove drops the windows of a job that have not been handed out.
func (q *queue) remove(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs.Remove(j.place)
}

// take waits for a window that is still wanted. It reports false once the queue is closed.
func (q *queue) take() (window, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.closed {
		if q.jobs.Len() == 0 {
			q.added.Wait()
			continue
		}
		j := q.jobs.Front().Value.(*job)
		if j.ctx.Err() != nil {
			q.jobs.Remove(j.place)
			continue
		}
		if j.next++; j.next == len(j.outputs) {
			q.jobs.Remove(j.place)
		} else {
			q.jobs.MoveToBack(j.place)
			q.added.Signal() // there is work for one more worker
		}
		return window{job: j, i: j.next - 1}, true
	}
	return window{}, false
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.added.Broadcast()
}
