package encoder

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
	onnx "github.com/yalue/onnxruntime_go"

	"github.com/byline-gateway/byline/internal/bert"
)

// session is a graph loaded on a device. Any number of runners may share it.
type session struct {
	runtime *onnx.DynamicAdvancedSession
	layout  layout
	pooling bert.Pooling
	padded  bool
}

func newSession(g *graph, pooling bert.Pooling, device string) (*session, error) {
	options, err := onnx.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // fails only when called twice
	// The graph is already fused where that pays. The runtime's optimiser would add
	// SkipLayerNormalization, which on a CPU takes five times as long as its parts.
	err = errors.Join(options.SetGraphOptimizationLevel(onnx.GraphOptimizationLevelDisableAll),
		options.SetIntraOpNumThreads(1), options.SetInterOpNumThreads(1))
	if err == nil && device == CUDA {
		err = requireCUDA(options)
	}
	if err != nil {
		return nil, err
	}
	runtime, err := onnx.NewDynamicAdvancedSessionWithONNXData(g.file, g.inputs, []string{g.output}, options)
	if err != nil {
		return nil, err
	}
	return &session{runtime: runtime, layout: g.layout, pooling: pooling, padded: slices.Contains(g.inputs, inputLengths)}, nil
}

// probeCUDA loads a graph of one operator on the GPU, which takes the provider, its libraries, a
// driver and a card.
func probeCUDA() error {
	var b builder
	b.input(inputPooling, protos.TensorProto_FLOAT, "rows", "width")
	g := &graph{inputs: []string{inputPooling}, output: b.op("Relu", nil, inputPooling)}
	var err error
	if g.file, err = b.marshal(g.output); err != nil {
		return err
	}
	s, err := newSession(g, bert.Mean, CUDA)
	if err == nil {
		s.close()
	}
	return err
}

// requireCUDA makes a session run wholly on the GPU, or fail to load.
func requireCUDA(options *onnx.SessionOptions) error {
	cuda, err := onnx.NewCUDAProviderOptions()
	if err != nil {
		return err
	}
	defer cuda.Destroy() //nolint:errcheck // fails only when called twice
	// TF32 would round the distances, which are the only fp32 work, to three digits.
	if err := cuda.Update(map[string]string{"use_tf32": "0"}); err != nil {
		return err
	}
	if err := options.AppendExecutionProviderCUDA(cuda); err != nil {
		return err
	}
	return options.AddSessionConfigEntry("session.disable_cpu_ep_fallback", "1")
}

func (s *session) close() { _ = s.runtime.Destroy() }

// shape is the size of a batch, padding included.
type shape struct{ rows, tokens int }

// runner runs one batch at a time, in buffers that it keeps.
type runner struct {
	*session
	ids, positions, lengths []int32
	shares, result          []float32
}

// runWindows encodes windows, padded to a shape that holds them, and finishes them.
func (r *runner) runWindows(windows []window, size shape) {
	err, width := r.run(windows, size), r.layout.width()
	for i, w := range windows {
		switch row := r.result[i*width : (i+1)*width]; {
		case err != nil:
			w.finish(Output{}, err)
		case r.padded && slices.ContainsFunc(row, notFinite):
			w.finish(Output{}, errOverflow)
		default:
			w.finish(r.layout.split(row), nil)
		}
	}
}

// errOverflow stands in for distances that mean nothing, and would still give a label.
var errOverflow = errors.New("the model's values are too large for fp16: use --device cpu")

func notFinite(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) }

func (r *runner) run(windows []window, size shape) error {
	r.fill(windows, size)
	rows, tokens := int64(size.rows), int64(size.tokens)

	var views tensors
	defer views.destroy()
	view(&views, r.result, rows, int64(r.layout.width()))
	view(&views, r.ids, rows, tokens)
	view(&views, r.positions, tokens)
	view(&views, r.shares, rows, 1, tokens)
	if r.padded {
		view(&views, r.lengths, rows)
	}
	if views.err != nil {
		return views.err
	}
	if err := r.runtime.Run(views.values[1:], views.values[:1]); err != nil {
		return fmt.Errorf("running the encoder: %w", err)
	}
	return nil
}

func (r *runner) fill(windows []window, size shape) {
	r.ids, r.shares = zeroed(r.ids, size.rows*size.tokens), zeroed(r.shares, size.rows*size.tokens)
	r.positions, r.lengths = zeroed(r.positions, size.tokens), zeroed(r.lengths, size.rows)
	r.result = zeroed(r.result, size.rows*r.layout.width())
	for i := range r.positions {
		r.positions[i] = int32(i)
	}
	for row := range r.lengths {
		r.lengths[row] = 1 // a row of padding must attend to something
	}
	for row, w := range windows {
		r.lengths[row] = int32(copy(r.ids[row*size.tokens:], w.ids))
		pooled := len(w.ids)
		if r.pooling == bert.CLS {
			pooled = 1
		}
		for i := range pooled {
			r.shares[row*size.tokens+i] = 1 / float32(pooled)
		}
	}
}

func zeroed[T any](buffer []T, n int) []T { return append(buffer[:0], make([]T, n)...) }

// tensors are the runtime's views of Go buffers. It keeps the first error in making them.
type tensors struct {
	values []onnx.Value
	err    error
}

func view[T int32 | float32](t *tensors, buffer []T, shape ...int64) {
	if t.err != nil {
		return
	}
	var tensor *onnx.Tensor[T]
	if tensor, t.err = onnx.NewTensor(shape, buffer); t.err == nil {
		t.values = append(t.values, tensor)
	}
}

func (t *tensors) destroy() {
	for _, value := range t.values {
		_ = value.Destroy() // a tensor's Destroy never fails
	}
}
