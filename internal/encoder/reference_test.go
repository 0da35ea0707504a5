package encoder

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/bert"
)

var tiny = bert.Config{
	Layers: 2, Hidden: 64, AttentionHeads: 4, Intermediate: 96, Vocabulary: 200, Positions: 140, Epsilon: 1e-12, Pooling: bert.Mean,
}

func randomTensor(random *rand.Rand, mean, spread float64, shape ...int) *bert.Tensor {
	size := 1
	for _, n := range shape {
		size *= n
	}
	tensor := &bert.Tensor{Shape: shape, Float: make([]float32, size)}
	for i := range tensor.Float {
		tensor.Float[i] = float32(mean + spread*random.NormFloat64())
	}
	return tensor
}

// randomModel has a 32-wide distance head and a 16-wide family head.
func randomModel(c bert.Config) *bert.Model {
	random := rand.New(rand.NewPCG(1, 2))
	shapes := c.Shapes()
	for name, width := range map[string]int{bert.DistanceHead: 32, bert.FamilyHead: 16} {
		shapes[name+".weight"], shapes[name+".bias"] = []int{c.Hidden, width}, []int{width}
	}
	m := &bert.Model{Config: c, Tensors: map[string]*bert.Tensor{}}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		mean := 0.0
		if strings.HasSuffix(name, "norm.weight") {
			mean = 1
		}
		m.Tensors[name] = randomTensor(random, mean, 1/math.Sqrt(float64(c.Hidden)), shapes[name]...)
	}
	return m
}

func randomBank(rows, width int) *bert.Tensor {
	return randomTensor(rand.New(rand.NewPCG(3, 4)), 0, 1, rows, width)
}

func randomIDs(random *rand.Rand, c bert.Config, n int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = random.Int32N(int32(c.Vocabulary))
	}
	return ids
}

// reference is the forward pass as the BERT paper states it, with nothing fused.
type reference struct{ *bert.Model }

func newReference(m *bert.Model) reference {
	r := reference{&bert.Model{Config: m.Config, Tensors: map[string]*bert.Tensor{}}}
	for name, tensor := range m.Tensors {
		r.Tensors[name] = &bert.Tensor{Shape: tensor.Shape, Float: tensor.Floats()}
	}
	return r
}

func (r reference) encode(ids []int32, bank *bert.Tensor, neighbours int) Output {
	x := make([][]float32, len(ids))
	for i, id := range ids {
		x[i] = r.addNorm(bert.EmbeddingNorm, row(r.Tensors[bert.Words], int(id)), row(r.Tensors[bert.Positions], i))
	}
	for layer := range r.Config.Layers {
		x = r.layer(layer, x)
	}
	if r.Config.Pooling == bert.CLS {
		x = x[:1]
	}
	pooled := make([]float32, r.Config.Hidden)
	for _, token := range x {
		addScaled(pooled, token, 1/float32(len(x)))
	}
	out := Output{Embedding: pooled}
	if r.Weight(bert.DistanceHead) != nil {
		out.Embedding, out.Family = r.linear(bert.DistanceHead, pooled), r.linear(bert.FamilyHead, pooled)
	}
	if bank != nil {
		out.Nearest = nearest(out.Embedding, bank, neighbours)
	}
	return out
}

func nearest(embedding []float32, bank *bert.Tensor, neighbours int) []float32 {
	var distances []float32
	for i := range bank.Shape[0] {
		distances = append(distances, distance(embedding, row(bank, i)))
	}
	slices.Sort(distances)
	return distances[:min(neighbours, len(distances))]
}

func (r reference) layer(layer int, x [][]float32) [][]float32 {
	part := func(name string) string { return bert.Layer(layer, name) }
	var qkv, next [][]float32
	for _, token := range x {
		qkv = append(qkv, r.linear(part(bert.QKV), token))
	}
	for i, token := range x {
		token = r.addNorm(part(bert.AttentionNorm), token, r.linear(part(bert.AttentionOut), r.attend(qkv, i)))
		wide := r.linear(part(bert.Up), token)
		for j, value := range wide {
			wide[j] = value * float32(1+math.Erf(float64(value)/math.Sqrt2)) / 2
		}
		next = append(next, r.addNorm(part(bert.OutputNorm), token, r.linear(part(bert.Down), wide)))
	}
	return next
}

func (r reference) attend(qkv [][]float32, i int) []float32 {
	hidden := r.Config.Hidden
	size, out := hidden/r.Config.AttentionHeads, make([]float32, hidden)
	for at := 0; at < hidden; at += size {
		mix, total := make([]float32, size), float32(0)
		for _, other := range qkv {
			weight := float32(math.Exp(float64(dot(qkv[i][at:at+size], other[hidden+at:])) / math.Sqrt(float64(size))))
			addScaled(mix, other[2*hidden+at:], weight)
			total += weight
		}
		addScaled(out[at:at+size], mix, 1/total)
	}
	return out
}

func (r reference) linear(name string, x []float32) []float32 {
	out, weight := slices.Clone(r.Bias(name).Float), r.Weight(name)
	for i, value := range x {
		addScaled(out, row(weight, i), value)
	}
	return out
}

func (r reference) addNorm(name string, a, b []float32) []float32 {
	x, ones, n := slices.Clone(a), slices.Repeat([]float32{1}, len(a)), float32(len(a))
	addScaled(x, b, 1)
	addScaled(x, ones, -dot(x, ones)/n)
	deviation := float32(math.Sqrt(float64(dot(x, x)/n + r.Config.Epsilon)))
	for i := range x {
		x[i] = x[i]/deviation*r.Weight(name).Float[i] + r.Bias(name).Float[i]
	}
	return x
}

func row(t *bert.Tensor, i int) []float32 { return t.Float[i*t.Shape[1] : (i+1)*t.Shape[1]] }

func addScaled(sum, x []float32, scale float32) {
	for i := range sum {
		sum[i] += scale * x[i]
	}
}

func dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func length(a []float32) float32 { return float32(math.Sqrt(float64(dot(a, a)))) }

func distance(a, b []float32) float32 {
	difference := slices.Clone(a)
	addScaled(difference, b, -1)
	return length(difference)
}
