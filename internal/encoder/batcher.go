package encoder

import (
	"runtime"
	"slices"
	"sync"
)

// gpuTokenBudget is the size of a full batch, padding included.
const gpuTokenBudget = 16384

// batchLengths are the lengths to which batches are padded, besides the model's longest.
var batchLengths = []int{64, 96, 128, 256}

// batcher gathers windows into padded batches. It has no timer: a batch is whatever arrived while
// the last one ran, up to a budget of tokens.
type batcher struct {
	runner
	ready chan window
	// shapes are ordered by length and then by rows, so the first that fits is the smallest.
	shapes []shape
	// held did not fit the last batch, and starts the next.
	held    []window
	running sync.WaitGroup
}

// newBatcher makes a batcher with three shapes for each length: full, a quarter and a sixteenth.
func newBatcher(s *session, longest, budget int) *batcher {
	b := &batcher{runner: runner{session: s}}
	shorter := slices.DeleteFunc(slices.Clone(batchLengths), func(n int) bool { return n >= longest })
	for _, tokens := range append(shorter, longest) {
		for _, part := range []int{16, 4, 1} {
			b.shapes = append(b.shapes, shape{rows: max(1, budget/part/tokens), tokens: tokens})
		}
	}
	b.shapes = slices.Compact(b.shapes)
	b.ready = make(chan window, max(1, budget/b.shapes[0].tokens))
	return b
}

// start warms up, and then runs batches until stop is called. All that stays on one thread, because
// the runtime keeps cuDNN's plan for each shape only for the thread that built it.
func (b *batcher) start() error {
	warm := make(chan error)
	b.running.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := b.warmUp()
		if warm <- err; err == nil {
			b.serve()
		}
	})
	return <-warm
}

// stop waits for the windows that are ready. No more may follow.
func (b *batcher) stop() {
	close(b.ready)
	b.running.Wait()
}

// warmUp runs every shape, so that no post waits for the GPU to pick kernels or find memory.
func (b *batcher) warmUp() error {
	for _, size := range slices.Backward(b.shapes) {
		if err := b.run(nil, size); err != nil {
			return err
		}
	}
	return nil
}

// serve runs batches until ready is closed.
func (b *batcher) serve() {
	for batch, size := b.gather(nil); len(batch) > 0; batch, size = b.gather(batch[:0]) {
		b.runWindows(batch, size)
		clear(batch)
	}
}

// gather waits for one window, and adds those that are ready while a shape holds them all. It
// leaves out windows whose callers have gone.
func (b *batcher) gather(batch []window) ([]window, shape) {
	var size shape
	for {
		w, ok := b.receive(len(batch) == 0)
		if !ok {
			return batch, size
		}
		if w.job.ctx.Err() != nil {
			continue
		}
		i := slices.IndexFunc(b.shapes, func(s shape) bool { return s.rows > len(batch) && s.tokens >= max(size.tokens, len(w.ids)) })
		if i < 0 {
			b.held = append(b.held, w)
			return batch, size
		}
		batch, size = append(batch, w), b.shapes[i]
	}
}

func (b *batcher) receive(wait bool) (window, bool) {
	if len(b.held) > 0 {
		w := b.held[0]
		b.held = nil
		return w, true
	}
	if !wait && len(b.ready) == 0 {
		return window{}, false
	}
	w, ok := <-b.ready
	return w, ok
}
