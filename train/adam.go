package train

import (
	"math"
	"strings"

	"github.com/byline-gateway/byline/internal/bert"
)

// AdamW's usual constants.
const (
	beta1       = 0.9
	beta2       = 0.999
	adamEpsilon = 1e-6
	weightDecay = 0.01
	maxGradient = 1
)

// Suffixes that name a tensor's moments in a checkpoint.
const (
	firstMoment  = "/first"
	secondMoment = "/second"
)

// gradient belongs to a tensor's values from offset on: all of them, or one word's embedding.
type gradient struct {
	name   string
	offset int
	values []float32
}

// adamW updates a model in place.
type adamW struct {
	model   *bert.Model
	moments map[string]*bert.Tensor
}

func newAdamW(model *bert.Model) adamW {
	a := adamW{model: model, moments: map[string]*bert.Tensor{}}
	for name, t := range model.Tensors {
		for _, moment := range []string{firstMoment, secondMoment} {
			a.moments[name+moment] = &bert.Tensor{Shape: t.Shape, Float: make([]float32, len(t.Float))}
		}
	}
	return a
}

// update applies one gradient, multiplied by scale. step counts from 0.
func (a adamW) update(g gradient, scale float32, rate float64, step int) {
	part := func(t *bert.Tensor) []float32 { return t.Float[g.offset:][:len(g.values)] }
	weights, first, second := part(a.model.Tensors[g.name]), part(a.moments[g.name+firstMoment]), part(a.moments[g.name+secondMoment])
	size := float32(rate * math.Sqrt(1-math.Pow(beta2, float64(step+1))) / (1 - math.Pow(beta1, float64(step+1))))
	keep := float32(1)
	if strings.HasSuffix(g.name, ".weight") && len(a.model.Tensors[g.name].Shape) == 2 {
		keep -= float32(rate * weightDecay)
	}
	for i, value := range g.values {
		value *= scale
		first[i] = beta1*first[i] + (1-beta1)*value
		second[i] = beta2*second[i] + (1-beta2)*value*value
		weights[i] = keep*weights[i] - size*first[i]/(float32(math.Sqrt(float64(second[i])))+adamEpsilon)
	}
}
