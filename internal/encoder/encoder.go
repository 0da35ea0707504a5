// Package encoder runs a BERT-family model on ONNX Runtime, and measures how far each embedding is
// from a bank of references. The ONNX graph is built from the weights at load, for the device.
package encoder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/ort"
)

// The devices.
const (
	// Auto is [CUDA] if that works, and otherwise [CPU].
	Auto = "auto"
	CPU  = "cpu"
	CUDA = "cuda"
)

// ErrClosed is returned by an [Encoder.Encode] that [Encoder.Close] cut short.
var ErrClosed = errors.New("the encoder is closed")

// Options configure an [Encoder].
type Options struct {
	// Device is [Auto] (the default), [CPU] or [CUDA].
	Device string
	// Workers is the number of cores to use. The default is all that Go may use.
	Workers int
	// Library is passed to [ort.Load].
	Library string
	// Bank is [n, width of an embedding], or nil.
	Bank *bert.Tensor
	// Neighbours is the length of [Output.Nearest], unless the bank is smaller.
	Neighbours int
}

// Output is what the model makes of one window.
type Output struct {
	// Embedding is the distance head's output, not normalised; without that head, the pooled vector.
	Embedding []float32
	// Nearest has the smallest L2 distances from Embedding to the bank's rows, in ascending order.
	Nearest []float32
	// Family is the family head's output, or nil without that head.
	Family []float32
}

// Encoder is safe for concurrent use.
type Encoder struct {
	config  bert.Config
	device  string
	session *session
	queue   *queue
	// batcher is nil on a CPU, where batches gain nothing and would make an int8 result depend on
	// its neighbours.
	batcher *batcher

	workerCount int
	workers     sync.WaitGroup
	closing     sync.Once
	closed      chan struct{}
}

// Open loads a model on a device. The encoder keeps no reference to the model's tensors.
func Open(m *bert.Model, o Options) (*Encoder, error) {
	if o.Workers < 0 {
		return nil, fmt.Errorf("cannot run %d workers: give 1 or more, or 0 for one a core", o.Workers)
	}
	device, _, err := ChooseDevice(o.Device, o.Library)
	if err != nil {
		return nil, err
	}
	defer debug.FreeOSMemory() // building the graph leaves several copies of the weights behind
	if device == CUDA {
		// Only a run shows whether the card is recent enough and has the memory.
		e, err := open(m, o, CUDA, half, gpuTokenBudget)
		if err == nil || o.Device == CUDA {
			return e, err
		}
		slog.Warn("the model does not run on the GPU, so it runs on the CPU", "error", err)
	}
	return open(m, o, CPU, cpuArithmetic(), 0)
}

// ChooseDevice loads the runtime, and returns the device that [Open] tries when asked for wanted.
// If [Auto] falls back to the CPU, why says what CUDA lacks. Asking for [CUDA] never falls back.
func ChooseDevice(wanted, library string) (device, why string, err error) {
	if !slices.Contains([]string{"", Auto, CPU, CUDA}, wanted) {
		return "", "", fmt.Errorf("unknown device %q: use auto, cpu or cuda", wanted)
	}
	if err := ort.Load(library); err != nil {
		return "", "", err
	}
	if wanted == CPU {
		return CPU, "", nil
	}
	if err = probeCUDA(); err == nil {
		return CUDA, "", nil
	}
	// The runtime's messages start with the place in its own source.
	parts := strings.Split(err.Error(), " : ")
	why = strings.Join(strings.Fields(parts[len(parts)-1]), " ")
	if wanted == CUDA {
		return "", "", fmt.Errorf("cannot use CUDA (%s): it needs `byline setup --gpu`, an NVIDIA driver, CUDA 13 and cuDNN 9", why)
	}
	return CPU, why, nil
}

// open starts an encoder that runs batches of tokenBudget tokens, or single windows if that is 0.
func open(m *bert.Model, o Options, device string, a arithmetic, tokenBudget int) (*Encoder, error) {
	g, err := newGraph(m, a, o.Bank, o.Neighbours)
	if err != nil {
		return nil, err
	}
	s, err := newSession(g, m.Config.Pooling, device)
	if err != nil {
		return nil, fmt.Errorf("loading the encoder on %s: %w", device, err)
	}
	e := &Encoder{config: m.Config, device: device, session: s, queue: newQueue(), workerCount: o.Workers, closed: make(chan struct{})}
	if tokenBudget > 0 {
		e.batcher = newBatcher(s, m.Config.Positions, tokenBudget)
		if err := e.batcher.start(); err != nil {
			s.close()
			return nil, err
		}
	}
	if e.workerCount == 0 {
		e.workerCount = runtime.GOMAXPROCS(0)
	}
	for range e.workerCount {
		e.workers.Go(e.work)
	}
	return e, nil
}

// Encode returns the outputs of a post's windows. Workers start the windows in order, each calling
// tokens for the ids of its own, so calls of tokens may overlap.
//
// When ctx ends, Encode returns at once with the outputs up to the first unfinished window and no
// error. No further window is started, but a call of tokens that has begun runs to its end.
func (e *Encoder) Encode(ctx context.Context, windows int, tokens func(i int) []int32) ([]Output, error) {
	if windows <= 0 {
		return nil, nil
	}
	j := newJob(ctx, windows, tokens)
	e.queue.add(j)
	defer e.queue.remove(j)
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-e.closed:
		outputs, _ := j.result()
		return outputs, ErrClosed
	}
	return j.result()
}

// work tokenises windows, and runs them or passes them to the batcher.
func (e *Encoder) work() {
	r := runner{session: e.session}
	for w, ok := e.queue.take(); ok; w, ok = e.queue.take() {
		if err := e.tokenise(&w); err != nil {
			w.finish(Output{}, err)
		} else if e.batcher != nil {
			e.batcher.ready <- w
		} else {
			r.runWindows([]window{w}, shape{rows: 1, tokens: len(w.ids)})
		}
	}
}

// tokenise sets the window's ids. A panic on a worker would end the process, so it becomes an error,
// without its value, which might hold the post's text.
func (e *Encoder) tokenise(w *window) (err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("the tokenizer panicked: %s", debug.Stack())
		}
	}()
	w.ids = w.job.tokens(w.i)
	return e.checkIDs(w.ids)
}

// checkIDs keeps one post's fault out of a shared batch. CUDA would not even report a bad id.
func (e *Encoder) checkIDs(ids []int32) error {
	if len(ids) < 2 || len(ids) > e.config.Positions {
		return fmt.Errorf("a window has %d tokens, but the model takes 2 to %d", len(ids), e.config.Positions)
	}
	if slices.Min(ids) < 0 || int(slices.Max(ids)) >= e.config.Vocabulary {
		return fmt.Errorf("a token is outside the model's vocabulary of %d: the tokenizer is another model's", e.config.Vocabulary)
	}
	return nil
}

// Device returns [CPU] or [CUDA].
func (e *Encoder) Device() string { return e.device }

// Workers returns how many windows can run at once: one a worker on a CPU, a full batch on a GPU.
func (e *Encoder) Workers() int {
	if e.batcher != nil {
		return cap(e.batcher.ready)
	}
	return e.workerCount
}

// Close waits for the windows that have started, and frees the model.
func (e *Encoder) Close() {
	e.closing.Do(func() {
		e.queue.close()
		e.workers.Wait()
		if e.batcher != nil {
			e.batcher.stop()
		}
		close(e.closed)
		e.session.close()
	})
}
