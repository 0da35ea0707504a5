package train

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/nn"

	"github.com/byline-gateway/byline/internal/bert"
)

// classHead maps an embedding to class logits. It is used in training only.
const classHead = "head.class"

// network builds a BERT encoder as a GoMLX graph. Every weight is an input of the graph, and words
// are looked up outside it, so that a step touches only the embeddings of the words that it saw.
type network struct {
	config  bert.Config
	weights map[string]*graph.Node
	// half multiplies the layers' matrices in bfloat16.
	half bool
}

// graphWeights names the tensors that are inputs of the graph, in order.
func graphWeights(model *bert.Model) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(model.Tensors)), func(name string) bool { return name == bert.Words })
}

// weightTensors are the backend's copy of [graphWeights].
type weightTensors []*tensors.Tensor

// refresh copies the model's weights to the backend now, because two calls that did so at once would race.
func (w *weightTensors) refresh(model *bert.Model) error {
	b, err := backend()
	if err != nil {
		return err
	}
	for i, name := range graphWeights(model) {
		if i == len(*w) {
			t, err := tensors.FromShapeForBackend(b, 0, shapes.Make(dtypes.Float32, model.Tensors[name].Shape...))
			if err != nil {
				return err
			}
			*w = append(*w, t)
		}
		if err := cmp.Or(tensors.AssignFlatData((*w)[i], model.Tensors[name].Float), (*w)[i].MaterializeOnDevice(b, true, 0)); err != nil {
			return err
		}
	}
	return nil
}

// after returns a graph's inputs: these, and then the weights.
func (w *weightTensors) after(inputs ...any) []any {
	return append(inputs, mapEach(*w, func(t *tensors.Tensor) any { return t })...)
}

// newNetwork takes the graph's inputs for [graphWeights].
func newNetwork(model *bert.Model, inputs []*graph.Node, half bool) network {
	n := network{config: model.Config, weights: map[string]*graph.Node{}, half: half}
	for i, name := range graphWeights(model) {
		n.weights[name] = inputs[i]
	}
	return n
}

// lookUp returns the word embeddings [rows, width, hidden] and the mask [rows, width] of padded rows.
func lookUp(model *bert.Model, rows [][]int32, width int) (words, mask *tensors.Tensor) {
	hidden, table := model.Config.Hidden, model.Tensors[bert.Words].Float
	values, present := make([]float32, len(rows)*width*hidden), make([]float32, len(rows)*width)
	for r, row := range rows {
		for i, id := range row {
			copy(values[(r*width+i)*hidden:], table[int(id)*hidden:][:hidden])
			present[r*width+i] = 1
		}
	}
	return tensors.FromFlatDataAndDimensions(values, len(rows), width, hidden),
		tensors.FromFlatDataAndDimensions(present, len(rows), width)
}

// pooled encodes what [lookUp] returns as [rows, hidden].
func (n network) pooled(words, mask *graph.Node) *graph.Node {
	rows, width, hidden := mask.Shape().Dim(0), mask.Shape().Dim(1), n.config.Hidden
	positions := graph.Reshape(graph.Slice(n.weights[bert.Positions], graph.AxisRange(0, width)), 1, width, hidden)
	x := n.norm(graph.Reshape(graph.Add(words, positions), rows*width, hidden), bert.EmbeddingNorm)
	for i := range n.config.Layers {
		attended := n.attention(n.dense(x, bert.Layer(i, bert.QKV)), mask)
		x = n.norm(graph.Add(x, n.dense(attended, bert.Layer(i, bert.AttentionOut))), bert.Layer(i, bert.AttentionNorm))
		up := activation.Apply(activation.TypeGelu, n.dense(x, bert.Layer(i, bert.Up)))
		x = n.norm(graph.Add(x, n.dense(up, bert.Layer(i, bert.Down))), bert.Layer(i, bert.OutputNorm))
	}
	x = graph.Reshape(x, rows, width, hidden)
	if n.config.Pooling == bert.CLS {
		return graph.Reshape(graph.Slice(x, graph.AxisRange(), graph.AxisElem(0)), rows, hidden)
	}
	return graph.Einsum("rt,rth->rh", graph.Div(mask, graph.ReduceAndKeep(mask, graph.ReduceSum, 1)), x)
}

func (n network) attention(qkv, mask *graph.Node) *graph.Node {
	rows, width, heads := mask.Shape().Dim(0), mask.Shape().Dim(1), n.config.AttentionHeads
	size := n.config.Hidden / heads
	qkv = graph.TransposeAllAxes(graph.Reshape(qkv, rows, width, 3, heads, size), 2, 0, 3, 1, 4)
	part := func(i int) *graph.Node {
		return graph.Reshape(graph.Slice(qkv, graph.AxisElem(i)), rows*heads, width, size)
	}
	scores := graph.Einsum("bqd,bkd->bqk", graph.MulScalar(part(0), 1/math.Sqrt(float64(size))), part(1))
	padding := graph.Reshape(graph.MulScalar(graph.OneMinus(mask), -1e4), rows, 1, width)
	shares := graph.Softmax(graph.Add(graph.Reshape(scores, rows, heads*width, width), padding))
	mixed := graph.Einsum("bqk,bkd->bqd", graph.Reshape(shares, rows*heads, width, width), part(2))
	mixed = graph.TransposeAllAxes(graph.Reshape(mixed, rows, heads, width, size), 0, 2, 1, 3)
	return graph.Reshape(mixed, rows*width, n.config.Hidden)
}

func (n network) dense(x *graph.Node, name string) *graph.Node {
	if !n.half {
		return n.linear(x, name)
	}
	weight := graph.ConvertDType(n.weights[name+".weight"], dtypes.BFloat16)
	product := nn.Dense(graph.ConvertDType(x, dtypes.BFloat16), weight, nil, compute.DenseLayoutInputOutputs)
	return graph.Add(graph.ConvertDType(product, dtypes.Float32), graph.ExpandLeftToRank(n.weights[name+".bias"], 2))
}

func (n network) linear(x *graph.Node, name string) *graph.Node {
	return nn.Dense(x, n.weights[name+".weight"], n.weights[name+".bias"], compute.DenseLayoutInputOutputs)
}

func (n network) norm(x *graph.Node, name string) *graph.Node {
	return nn.LayerNorm(x, []int{1}, float64(n.config.Epsilon), n.weights[name+".weight"], n.weights[name+".bias"], nil)
}

// addHead gives the model a linear map with random weights of the given spread, unless it has one.
func addHead(rng *rand.Rand, model *bert.Model, name string, inputs, outputs int, spread float64) {
	if model.Weight(name) != nil {
		return
	}
	weight := make([]float32, inputs*outputs)
	for i := range weight {
		weight[i] = float32(rng.NormFloat64() * spread)
	}
	model.Tensors[name+".weight"] = &bert.Tensor{Shape: []int{inputs, outputs}, Float: weight}
	model.Tensors[name+".bias"] = &bert.Tensor{Shape: []int{outputs}, Float: make([]float32, outputs)}
}

// trainable returns a float copy of the model that training may change.
func trainable(model *bert.Model) *bert.Model {
	copied := &bert.Model{Config: model.Config, Tensors: map[string]*bert.Tensor{}}
	for name, t := range model.Tensors {
		copied.Tensors[name] = &bert.Tensor{Shape: t.Shape, Float: slices.Clone(t.Floats())}
	}
	return copied
}
