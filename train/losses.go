package train

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
)

// tiny keeps the gradient of a square root, and a division by a count, finite at zero.
const tiny = 1e-6

// length is the L2 norm along the last axis.
func length(x *graph.Node) *graph.Node {
	return graph.Sqrt(graph.AddScalar(graph.ReduceSum(graph.Square(x), -1), tiny))
}

func unit(x *graph.Node) *graph.Node { return graph.Div(x, graph.ExpandAxes(length(x), -1)) }

// weightedMean is the mean of the values, each counted by its weight.
func weightedMean(values, weights *graph.Node) *graph.Node {
	return graph.Div(graph.ReduceAllSum(graph.Mul(values, weights)), graph.AddScalar(graph.ReduceAllSum(weights), tiny))
}

// contrastive is the loss of pairs at distance d: y·d²/2 + (1−y)·max(0, margin−d)²/2.
func contrastive(d, y *graph.Node, margin float64) *graph.Node {
	apart := activation.Relu(graph.AddScalar(graph.Neg(d), margin))
	return graph.MulScalar(graph.Add(graph.Mul(y, graph.Square(d)), graph.Mul(graph.OneMinus(y), graph.Square(apart))), 0.5)
}

// outer is the matrix of products of a's and b's entries.
func outer(a, b *graph.Node) *graph.Node {
	return graph.Mul(graph.ExpandAxes(a, 1), graph.ExpandAxes(b, 0))
}

// offDiagonal is the square matrix that is 0 on the diagonal and 1 elsewhere.
func offDiagonal(g *graph.Graph, size int) *graph.Node {
	shape := shapes.Make(dtypes.Int32, size, size)
	return graph.ConvertDType(graph.NotEqual(graph.Iota(g, shape, 0), graph.Iota(g, shape, 1)), dtypes.Float32)
}

// tripletMargin is by how much a text's cosine to its own class should exceed that to any other.
const tripletMargin = 0.2

// hardTriplet is the triplet margin loss with each row as anchor, the least similar row of its
// class as positive and the most similar row of another class as negative. classes is one-hot; a
// row of zeros has no class and takes no part.
func hardTriplet(embeddings, classes *graph.Node) *graph.Node {
	const beyondCosine = 4
	units, known := unit(embeddings), graph.ReduceSum(classes, 1)
	cosines, same := graph.Einsum("id,jd->ij", units, units), graph.Einsum("ic,jc->ij", classes, classes)
	positive, negative := graph.Mul(same, offDiagonal(same.Graph(), same.Shape().Dim(0))), graph.Sub(outer(known, known), same)
	highest := func(values, among *graph.Node) *graph.Node {
		return graph.ReduceMax(graph.Sub(values, graph.MulScalar(graph.OneMinus(among), beyondCosine)), 1)
	}
	gap := graph.Add(highest(cosines, negative), highest(graph.Neg(cosines), positive))
	anchors := graph.Mul(graph.ReduceMax(positive, 1), graph.ReduceMax(negative, 1))
	return weightedMean(activation.Relu(graph.AddScalar(gap, tripletMargin)), anchors)
}

// crossEntropy is the mean loss over the rows of classes that are one-hot.
func crossEntropy(logits, classes *graph.Node) *graph.Node {
	return graph.Neg(weightedMean(graph.LogSoftmax(logits), classes))
}
