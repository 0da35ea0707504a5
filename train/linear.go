package train

import (
	"math"
	"math/rand/v2"
	"slices"
)

// feature is one non-zero entry of a sparse vector.
type feature struct {
	index uint32
	value float32
}

func denseFeatures(values []float32) []feature {
	features := make([]feature, len(values))
	for i, value := range values {
		features[i] = feature{uint32(i), value}
	}
	return features
}

// regression is multinomial logistic regression, learned one example at a time by AdaGrad.
type regression struct {
	classes int
	rate    float32
	// weights is [features+1, classes]. The last row is the bias.
	weights, squares []float32
}

// newRegression makes an untrained model. A larger damping slows the weights of rare features, and
// so acts as regularisation.
func newRegression(features, classes int, rate, damping float32) *regression {
	size := (features + 1) * classes
	return &regression{classes: classes, rate: rate, weights: make([]float32, size), squares: slices.Repeat([]float32{damping}, size)}
}

func (r *regression) bias() []float32 { return r.weights[len(r.weights)-r.classes:] }

func (r *regression) logits(x []feature) []float32 {
	logits := slices.Clone(r.bias())
	for _, f := range x {
		for class, weight := range r.weights[int(f.index)*r.classes:][:r.classes] {
			logits[class] += weight * f.value
		}
	}
	return logits
}

// learn takes one step on an example.
func (r *regression) learn(x []feature, class int) {
	errs := softmax(r.logits(x))
	errs[class]--
	for _, f := range append(x, feature{uint32(len(r.weights)/r.classes - 1), 1}) {
		for c, e := range errs {
			i, g := int(f.index)*r.classes+c, e*f.value
			r.squares[i] += g * g
			r.weights[i] -= r.rate * g / float32(math.Sqrt(float64(r.squares[i])))
		}
	}
}

// softmax turns logits into probabilities, in place.
func softmax(logits []float32) []float32 {
	top, sum := slices.Max(logits), float32(0)
	for i, logit := range logits {
		logits[i] = float32(math.Exp(float64(logit - top)))
		sum += logits[i]
	}
	for i := range logits {
		logits[i] /= sum
	}
	return logits
}

func argmax(values []float32) int { return slices.Index(values, slices.Max(values)) }

func binary(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// fitRegression fits a regression on examples that are held in memory.
func fitRegression(rng *rand.Rand, examples [][]feature, classOf []int, features, classes int) *regression {
	const epochs, rate, damping = 40, 0.5, 1
	model := newRegression(features, classes, rate, damping)
	for range epochs {
		for _, i := range rng.Perm(len(examples)) {
			model.learn(examples[i], classOf[i])
		}
	}
	return model
}
