package train

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/byline-gateway/byline/internal/bert"
)

// backend is GoMLX's Go backend, imported by name because the default one downloads binaries.
var backend = sync.OnceValues(func() (compute.Backend, error) { return gobackend.New("") })

// paddedWidth rounds the longest row up, so that few shapes have to be compiled.
func paddedWidth(model *bert.Model, rows [][]int32) int {
	const multiple = 8
	longest := slices.MaxFunc(rows, func(a, b []int32) int { return cmp.Compare(len(a), len(b)) })
	return min(model.Config.Positions, (len(longest)+multiple-1)/multiple*multiple)
}

// compile makes a graph that is built anew for each shape of its inputs.
func compile(build func(inputs []*graph.Node) []*graph.Node) (*graph.Exec, error) {
	b, err := backend()
	if err != nil {
		return nil, err
	}
	exec, err := graph.NewExec(b, build)
	if err != nil {
		return nil, err
	}
	return exec.SetMaxCache(-1), nil
}

// call runs a graph and returns its outputs flat. It reuses the memory of flat, which may be nil.
func call(exec *graph.Exec, flat [][]float32, inputs []any) ([][]float32, error) {
	outputs, err := exec.Call(inputs...)
	if err != nil {
		return nil, err
	}
	flat = append(flat, make([][]float32, len(outputs)-len(flat))...)
	for i, output := range outputs {
		err := tensors.ConstFlatData(output, func(values []float32) { flat[i] = append(flat[i][:0], values...) })
		if err := cmp.Or(err, output.FinalizeAll()); err != nil {
			return nil, err
		}
	}
	return flat, nil
}

// embed runs the trainer's float32 network over rows of tokens, and returns for each the pooled
// vector passed through the named heads in turn.
func embed(ctx context.Context, model *bert.Model, rows [][]int32, heads ...string) ([][]float32, error) {
	exec, err := compile(func(inputs []*graph.Node) []*graph.Node {
		n := newNetwork(model, inputs[2:], false)
		x := n.pooled(inputs[0], inputs[1])
		for _, head := range heads {
			x = n.linear(x, head)
		}
		return []*graph.Node{x}
	})
	if err != nil {
		return nil, err
	}
	defer exec.Finalize()

	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(rows[a]), len(rows[b])) })
	const rowsPerCall = 16
	calls := slices.Collect(slices.Chunk(order, rowsPerCall))
	var weights weightTensors
	if err := weights.refresh(model); err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(rows))
	return vectors, inParallel(ctx, len(calls), func(c int) error {
		chosen := mapEach(calls[c], func(i int) []int32 { return rows[i] })
		words, mask := lookUp(model, chosen, paddedWidth(model, chosen))
		outputs, err := call(exec, nil, weights.after(words, mask))
		if err != nil {
			return err
		}
		size := len(outputs[0]) / len(chosen)
		for r, i := range calls[c] {
			vectors[i] = outputs[0][r*size:][:size]
		}
		return nil
	})
}
