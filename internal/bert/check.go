package bert

import (
	"errors"
	"fmt"
	"slices"
)

// Shapes lists the tensors that an encoder of this shape has, heads aside.
func (c Config) Shapes() map[string][]int {
	shapes := map[string][]int{Words: {c.Vocabulary, c.Hidden}, Positions: {c.Positions, c.Hidden}}
	add := func(name string, weight ...int) {
		shapes[name+".weight"], shapes[name+".bias"] = weight, weight[len(weight)-1:]
	}
	add(EmbeddingNorm, c.Hidden)
	for i := range c.Layers {
		add(Layer(i, QKV), c.Hidden, 3*c.Hidden)
		add(Layer(i, AttentionOut), c.Hidden, c.Hidden)
		add(Layer(i, AttentionNorm), c.Hidden)
		add(Layer(i, Up), c.Hidden, c.Intermediate)
		add(Layer(i, Down), c.Intermediate, c.Hidden)
		add(Layer(i, OutputNorm), c.Hidden)
	}
	return shapes
}

// maxLayers bounds the work that a damaged config can ask for.
const maxLayers = 64

// Check reports a tensor that is missing, or whose shape does not fit the config.
func (m *Model) Check() error {
	c := m.Config
	if c.Layers < 1 || c.Layers > maxLayers || c.AttentionHeads < 1 || c.Hidden%c.AttentionHeads != 0 ||
		(c.Pooling != Mean && c.Pooling != CLS) {
		return errors.New("the encoder's config is not that of a BERT-family model")
	}
	shapes := c.Shapes()
	for _, head := range []string{DistanceHead, FamilyHead} {
		if w := m.Weight(head); w != nil && len(w.Shape) > 0 {
			width := w.Shape[len(w.Shape)-1]
			shapes[head+".weight"], shapes[head+".bias"] = []int{c.Hidden, width}, []int{width}
		}
	}
	for name, shape := range shapes {
		t := m.Tensors[name]
		if t == nil {
			return fmt.Errorf("tensor %s is missing", name)
		}
		if !slices.Equal(t.Shape, shape) {
			return fmt.Errorf("tensor %s has shape %v, not %v", name, t.Shape, shape)
		}
	}
	return nil
}
