package encoder

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

var someIDs = []int32{1, 2, 3}

func TestPostsTakeTurns(t *testing.T) {
	q := newQueue()
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	long, expired, short := newJob(t.Context(), 4, nil), newJob(gone, 9, nil), newJob(t.Context(), 2, nil)
	for _, j := range []*job{long, expired, short} {
		q.add(j)
	}
	for turn, want := range []window{{job: long}, {job: short}, {job: long, i: 1}, {job: short, i: 1}, {job: long, i: 2}, {job: long, i: 3}} {
		if got, _ := q.take(); got.job != want.job || got.i != want.i {
			t.Fatalf("turn %d: got window %d of %p, want window %d of %p", turn, got.i, got.job, want.i, want.job)
		}
	}
}

func TestALonePostUsesAllWorkers(t *testing.T) {
	const workers = 3
	e := openOnCPU(t, randomModel(tiny), Options{Workers: workers}, signedInt8, 0)
	var started sync.WaitGroup
	started.Add(workers)
	outputs, err := e.Encode(t.Context(), workers, func(int) []int32 {
		started.Done()
		started.Wait()
		return someIDs
	})
	if len(outputs) != workers || err != nil {
		t.Errorf("got %d outputs and error %v", len(outputs), err)
	}
}

func TestADeadlineGivesTheFinishedPrefixAndDropsTheRest(t *testing.T) {
	e := openOnCPU(t, randomModel(tiny), Options{Workers: 1}, signedInt8, 0)
	ctx, cancel := context.WithCancel(t.Context())
	returned := make(chan struct{})
	var started []int
	outputs, err := e.Encode(ctx, 100, func(i int) []int32 {
		if started = append(started, i); i == 2 {
			cancel()
			<-returned // Encode must not wait for a window that is under way
		}
		return someIDs
	})
	close(returned)
	encodeAll(t, e, someIDs, someIDs)
	if len(outputs) != 2 || err != nil || !slices.Equal(started, []int{0, 1, 2}) {
		t.Errorf("got %d outputs and error %v, after starting windows %v", len(outputs), err, started)
	}
}

func TestBadIDsFailOnlyTheirOwnPost(t *testing.T) {
	e := openOnCPU(t, randomModel(tiny), Options{}, half, 512)
	for _, test := range []struct {
		ids  []int32
		want string
	}{
		{nil, "0 tokens"},
		{make([]int32, tiny.Positions+1), "141 tokens"},
		{[]int32{1, -1}, "vocabulary"},
		{[]int32{1, int32(tiny.Vocabulary)}, "vocabulary"},
	} {
		if _, err := e.Encode(t.Context(), 3, func(int) []int32 { return test.ids }); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got error %v, want one that says %q", err, test.want)
		}
		encodeAll(t, e, someIDs)
	}
	if _, err := e.Encode(t.Context(), 1, func(int) []int32 { panic("post text") }); err == nil || strings.Contains(err.Error(), "post text") {
		t.Errorf("a panic gave the error %v", err)
	}
}

func TestEncodeAfterClose(t *testing.T) {
	e := openOnCPU(t, randomModel(tiny), Options{}, signedInt8, 0)
	e.Close()
	if _, err := e.Encode(t.Context(), 1, func(int) []int32 { return someIDs }); !errors.Is(err, ErrClosed) {
		t.Errorf("got error %v, want ErrClosed", err)
	}
}

func TestAResultDoesNotDependOnOtherPosts(t *testing.T) {
	m, random := randomModel(tiny).Quantised(), rand.New(rand.NewPCG(9, 10))
	options := Options{Workers: 3, Bank: randomBank(50, 32), Neighbours: 4}
	for name, test := range map[string]struct {
		encoder   *Encoder
		tolerance float32
	}{
		"int8":    {openOnCPU(t, m, options, cpuArithmetic(), 0), 0},
		"batches": {openOnCPU(t, m, options, half, 1024), 2e-3},
	} {
		t.Run(name, func(t *testing.T) {
			var windows [][]int32
			var alone []Output
			for i := range 12 {
				windows = append(windows, randomIDs(random, tiny, 2+random.IntN(tiny.Positions-1)))
				alone = append(alone, encodeAll(t, test.encoder, windows[i])...)
			}
			var posts sync.WaitGroup
			for first := range windows {
				posts.Go(func() {
					outputs, err := test.encoder.Encode(t.Context(), len(windows)-first, func(i int) []int32 { return windows[first+i] })
					if err != nil || len(outputs) != len(windows)-first {
						t.Errorf("got %d outputs and error %v", len(outputs), err)
					}
					for i, got := range outputs {
						expectClose(t, got, alone[first+i], test.tolerance)
					}
				})
			}
			posts.Wait()
		})
	}
}

func TestBatchesFillToTheBudget(t *testing.T) {
	b := newBatcher(nil, 256, 1024)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	live, expired := newJob(t.Context(), 1, nil), newJob(gone, 1, nil)
	for _, tokens := range []int{10, 64, -200, 97, 3, 3, 3, 200, 3, 3, 3, 20} {
		if tokens < 0 {
			b.ready <- window{job: expired, ids: make([]int32, -tokens)}
		} else {
			b.ready <- window{job: live, ids: make([]int32, tokens)}
		}
	}
	for _, want := range []struct {
		windows int
		size    shape
	}{{6, shape{8, 128}}, {4, shape{4, 256}}, {1, shape{1, 64}}} {
		if batch, size := b.gather(nil); len(batch) != want.windows || size != want.size {
			t.Errorf("got %d windows as %v, want %d as %v", len(batch), size, want.windows, want.size)
		}
	}
}
