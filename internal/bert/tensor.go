package bert

import (
	"maps"
	"math"
)

// Tensor is a row-major array, held either as Float or as Int8 with Scale.
type Tensor struct {
	Shape []int
	Float []float32
	Int8  []int8
	// Scale has one entry for each index along Axis. A value is its Int8 times its scale.
	Scale []float32
	Axis  int
}

// Floats returns the values, dequantised if need be. The caller must not change them.
func (t *Tensor) Floats() []float32 {
	if t.Int8 == nil {
		return t.Float
	}
	values := make([]float32, len(t.Int8))
	t.eachCell(t.Axis, func(i, channel int) { values[i] = float32(t.Int8[i]) * t.Scale[channel] })
	return values
}

// Quantised returns a matrix as symmetric int8 with one scale for each index along axis.
func (t *Tensor) Quantised(axis int) *Tensor {
	if t.Int8 != nil {
		return t
	}
	q := &Tensor{Shape: t.Shape, Int8: make([]int8, len(t.Float)), Scale: make([]float32, t.Shape[axis]), Axis: axis}
	t.eachCell(axis, func(i, channel int) {
		q.Scale[channel] = max(q.Scale[channel], t.Float[i]/math.MaxInt8, -t.Float[i]/math.MaxInt8, minScale)
	})
	t.eachCell(axis, func(i, channel int) { q.Int8[i] = int8(math.Round(float64(t.Float[i] / q.Scale[channel]))) })
	return q
}

// minScale keeps an all-zero channel from dividing by zero.
const minScale = 1e-12

// eachCell visits a matrix's cells with their index along axis.
func (t *Tensor) eachCell(axis int, visit func(i, channel int)) {
	for row := range t.Shape[0] {
		for column := range t.Shape[1] {
			visit(row*t.Shape[1]+column, [2]int{row, column}[axis])
		}
	}
}

// Quantised returns the model with int8 word embeddings (a scale for each word) and int8 layer
// matrices (a scale for each output). Everything else is small and stays float.
func (m *Model) Quantised() *Model {
	q := &Model{Config: m.Config, Tensors: maps.Clone(m.Tensors)}
	q.Tensors[Words] = m.Tensors[Words].Quantised(0)
	for i := range m.Config.Layers {
		for _, part := range []string{QKV, AttentionOut, Up, Down} {
			q.Tensors[Layer(i, part)+".weight"] = m.Weight(Layer(i, part)).Quantised(1)
		}
	}
	return q
}
