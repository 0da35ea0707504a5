package encoder

import (
	"bytes"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/byline-gateway/byline/internal/bert"
)

// tokenAxis is the axis of tokens in the layers' values, which are [rows, tokens, features].
const tokenAxis = 1

// translator writes a model's forward pass into a builder.
//
// The runtime's int8 product rounds all of its input on one scale. BERT gives a few tokens values
// ten times the others', which would leave those with few steps. attention and multiplyByToken
// work round that: together they cut the error that rounding adds to MiniLM by three quarters.
type translator struct {
	builder
	model      *bert.Model
	arithmetic arithmetic
}

func (t *translator) layer(i int, x, lengths string) string {
	part := func(name string) string { return bert.Layer(i, name) }
	withBias := func(name, product string) string { return t.op("Add", nil, product, t.bias(part(name))) }

	attended := t.multiply(part(bert.AttentionOut), t.attention(part(bert.QKV), x, lengths))
	x = t.addNorm(part(bert.AttentionNorm), withBias(bert.AttentionOut, attended), x)
	wide := t.fused("BiasGelu", nil, t.multiplyByToken(part(bert.Up), x, true), t.bias(part(bert.Up)))
	return t.addNorm(part(bert.OutputNorm), withBias(bert.Down, t.multiplyByToken(part(bert.Down), wide, false)), x)
}

// staysInt8 reports whether a tensor is int8, with its scales along axis, and is to be used so.
func (t *translator) staysInt8(tensor *bert.Tensor, axis int) bool {
	return tensor.Int8 != nil && tensor.Axis == axis && t.arithmetic != half
}

// tensor adds a tensor in the layers' kind of float.
func (t *translator) tensor(tensor *bert.Tensor) string {
	if t.arithmetic == half {
		return t.halves(tensor.Floats(), tensor.Shape...)
	}
	return t.floats(tensor.Floats(), tensor.Shape...)
}

func (t *translator) bias(name string) string { return t.tensor(t.model.Bias(name)) }

// lookUp gathers rows of a table, and dequantises only those.
func (t *translator) lookUp(name, indices string) string {
	table := t.model.Tensors[name]
	if !t.staysInt8(table, 0) {
		return t.op("Gather", nil, t.tensor(table), indices)
	}
	rows := t.op("Gather", nil, t.constant(protos.TensorProto_INT8, littleEndian(table.Int8), table.Shape...), indices)
	scales := t.op("Gather", nil, t.floats(table.Scale, len(table.Scale), 1), indices)
	return t.op("Mul", nil, t.cast(rows, protos.TensorProto_FLOAT), scales)
}

// addNorm is the layer norm of x + skip.
func (t *translator) addNorm(name, x, skip string) string {
	return t.op("LayerNormalization", attributes{floatAttribute("epsilon", t.model.Config.Epsilon)},
		t.op("Add", nil, x, skip), t.tensor(t.model.Weight(name)), t.bias(name))
}

// multiply applies a linear map without its bias.
func (t *translator) multiply(name, x string) string {
	w := t.model.Weight(name)
	if !t.staysInt8(w, 1) {
		return t.op("MatMul", nil, x, t.tensor(w))
	}
	const shift = 128
	raw, kind, zeros := littleEndian(w.Int8), protos.TensorProto_INT8, ""
	if t.arithmetic == unsignedInt8 {
		for i := range raw {
			raw[i] += shift
		}
		kind = protos.TensorProto_UINT8
		zeros = t.constant(kind, bytes.Repeat([]byte{shift}, len(w.Scale)), len(w.Scale))
	}
	return t.fused("DynamicQuantizeMatMul", nil, x, t.constant(kind, raw, w.Shape...), t.floats(w.Scale, len(w.Scale)), zeros)
}

// multiplyByToken is multiply with each token rounded on a scale of its own. signed says whether x
// can be further below zero than GELU's output.
func (t *translator) multiplyByToken(name, x string, signed bool) string {
	if !t.staysInt8(t.model.Weight(name), 1) {
		return t.multiply(name, x)
	}
	const geluDepth = 0.17
	sizes := x
	if signed {
		sizes = t.op("Abs", nil, x)
	}
	scales := t.op("Max", nil, t.op("ReduceMax", attributes{intsAttribute("axes", -1)}, sizes), t.floats([]float32{geluDepth}))
	return t.op("Mul", nil, t.multiply(name, t.op("Mul", nil, x, t.op("Reciprocal", nil, scales))), scales)
}

// attention keeps the first token out of int8. Every token attends to it, so its rounding error
// would not average out in the pooled vector as the others' does.
func (t *translator) attention(name, x, lengths string) string {
	var qkv string
	if w := t.model.Weight(name); t.staysInt8(w, 1) {
		slice := func(from, to int) string {
			return t.op("Slice", nil, x, t.integer(from), t.integer(to), t.integer(tokenAxis))
		}
		first, rest := t.op("MatMul", nil, slice(0, 1), t.tensor(w)), t.multiply(name, slice(1, t.model.Config.Positions))
		qkv = t.op("Concat", attributes{intAttribute("axis", tokenAxis)}, first, rest)
	} else {
		qkv = t.multiply(name, x)
	}
	parts := t.many(3, "Split", attributes{intAttribute("axis", -1)}, qkv)
	return t.fused("MultiHeadAttention", attributes{intAttribute("num_heads", t.model.Config.AttentionHeads)},
		parts[0], parts[1], parts[2], t.bias(name), lengths)
}
