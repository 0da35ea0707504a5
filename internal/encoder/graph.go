package encoder

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
	"golang.org/x/sys/cpu"

	"github.com/byline-gateway/byline/internal/bert"
)

// The graph's inputs. The caller works out all that depends on a batch's shape, so that the graph
// has no shape arithmetic, which ONNX Runtime would move from a GPU to the CPU.
const (
	inputIDs       = "ids"       // int32 [rows, tokens]
	inputPositions = "positions" // int32 [tokens]: 0, 1, 2...
	inputPooling   = "pooling"   // float [rows, 1, tokens]: each token's share of the pooled vector
	inputLengths   = "lengths"   // int32 [rows]: the tokens before the padding; only in a padded graph
)

// arithmetic is the kind of numbers in which the layers compute. Pooling and heads are always fp32.
type arithmetic int

const (
	// signedInt8 computes in int8 where the weights are int8, and in fp32 elsewhere.
	signedInt8 arithmetic = iota
	// unsignedInt8 is signedInt8 with the weights shifted to uint8: slower, with the same results.
	unsignedInt8
	// half computes in fp16, on padded batches. The int8 operators have no CUDA kernels.
	half
)

// cpuArithmetic avoids signed weights on x86 without VNNI, whose uint8 × int8 instruction saturates.
func cpuArithmetic() arithmetic {
	if runtime.GOARCH == "amd64" && !cpu.X86.HasAVX512VNNI && (!cpu.X86.HasAVXVNNI || cpu.X86.HasAVX512) {
		return unsignedInt8
	}
	return signedInt8
}

// layout says how many numbers of each kind a row of the graph's output has, in this order.
type layout struct{ embedding, nearest, family int }

func newLayout(m *bert.Model, bank *bert.Tensor, neighbours int) (layout, error) {
	if err := m.Check(); err != nil {
		return layout{}, err
	}
	l := layout{embedding: m.Config.Hidden}
	if w := m.Weight(bert.DistanceHead); w != nil {
		l.embedding = w.Shape[1]
	}
	if w := m.Weight(bert.FamilyHead); w != nil {
		l.family = w.Shape[1]
	}
	if bank != nil {
		if len(bank.Shape) != 2 || bank.Shape[1] != l.embedding {
			return layout{}, fmt.Errorf("the bank has shape %v, but the model's embeddings are %d wide", bank.Shape, l.embedding)
		}
		l.nearest = max(0, min(neighbours, bank.Shape[0]))
	}
	return l, nil
}

func (l layout) width() int { return l.embedding + l.nearest + l.family }

// split copies a row of the graph's output.
func (l layout) split(row []float32) Output {
	row = slices.Clone(row)
	take := func(n int) (part []float32) {
		if n > 0 {
			part, row = row[:n:n], row[n:]
		}
		return part
	}
	return Output{Embedding: take(l.embedding), Nearest: take(l.nearest), Family: take(l.family)}
}

// graph is an ONNX model file, and what is needed to run it.
type graph struct {
	file   []byte
	inputs []string
	output string
	layout layout
}

func newGraph(m *bert.Model, a arithmetic, bank *bert.Tensor, neighbours int) (*graph, error) {
	l, err := newLayout(m, bank, neighbours)
	if err != nil {
		return nil, err
	}
	t := &translator{model: m, arithmetic: a}
	g := &graph{inputs: []string{inputIDs, inputPositions, inputPooling}, layout: l}
	t.input(inputIDs, protos.TensorProto_INT32, "rows", "tokens")
	t.input(inputPositions, protos.TensorProto_INT32, "tokens")
	t.input(inputPooling, protos.TensorProto_FLOAT, "rows", "one", "tokens")
	lengths := ""
	if a == half {
		lengths, g.inputs = inputLengths, append(g.inputs, inputLengths)
		t.input(inputLengths, protos.TensorProto_INT32, "rows")
	}

	x := t.addNorm(bert.EmbeddingNorm, t.lookUp(bert.Words, inputIDs), t.lookUp(bert.Positions, inputPositions))
	for i := range m.Config.Layers {
		x = t.layer(i, x, lengths)
	}
	if a == half {
		x = t.cast(x, protos.TensorProto_FLOAT)
	}
	pooled := t.op("Flatten", nil, t.op("MatMul", nil, inputPooling, x))

	parts := []string{t.head(bert.DistanceHead, pooled)}
	if l.nearest > 0 {
		parts = append(parts, t.nearest(parts[0], bank, l.nearest))
	}
	if l.family > 0 {
		parts = append(parts, t.head(bert.FamilyHead, pooled))
	}
	g.output = t.op("Concat", attributes{intAttribute("axis", 1)}, parts...)
	g.file, err = t.marshal(g.output)
	return g, err
}

// head applies a head to the pooled vectors. Without that head it returns them.
func (t *translator) head(name, pooled string) string {
	w, bias := t.model.Weight(name), t.model.Bias(name)
	if w == nil {
		return pooled
	}
	return t.op("Gemm", nil, pooled, t.floats(w.Floats(), w.Shape...), t.floats(bias.Floats(), bias.Shape...))
}

// nearest gives the k smallest distances from each embedding e to the bank's rows b, by
// |e-b|² = |e|² - 2 e·b + |b|². All is first centred on the bank's mean: the rows lie close
// together, and the difference of large squares would lose their distances.
func (t *translator) nearest(embedding string, bank *bert.Tensor, k int) string {
	rows, width := bank.Shape[0], bank.Shape[1]
	centre, centred, squares := make([]float32, width), slices.Clone(bank.Floats()), make([]float32, rows)
	for i, value := range centred {
		centre[i%width] += value / float32(rows)
	}
	for i := range centred {
		centred[i] -= centre[i%width]
		squares[i/width] += centred[i] * centred[i]
	}
	e := t.op("Sub", nil, embedding, t.floats(centre, width))
	partial := t.op("Gemm", attributes{floatAttribute("alpha", -2), intAttribute("transB", 1)},
		e, t.floats(centred, rows, width), t.floats(squares, rows))
	own := t.op("MatMul", nil, t.op("Mul", nil, e, e), t.floats(slices.Repeat([]float32{1}, width), width, 1))
	smallest := t.many(2, "TopK", attributes{intAttribute("largest", 0)}, partial, t.integer(k))[0]
	return t.op("Sqrt", nil, t.op("Relu", nil, t.op("Add", nil, smallest, own)))
}
