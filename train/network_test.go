package train

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/judge"
)

var checkpoints = flag.String("checkpoints", "testdata/*/outputs.json", "outputs that testdata/reference.py wrote")

func TestEncodersMatchHuggingFace(t *testing.T) {
	const roundingPerLayer = 2.5e-5 // as a share of the output's length
	files := must(filepath.Glob(*checkpoints))(t)
	if len(files) == 0 {
		t.Fatal("no checkpoints")
	}
	for _, file := range files {
		var want struct {
			Rows      [][]int32
			Mean, CLS [][]float32
		}
		check(t, json.Unmarshal(must(os.ReadFile(file))(t), &want))
		model, _, err := bert.FromHub(t.Context(), filepath.Dir(file), 0)
		check(t, err)
		for pooling, vectors := range map[bert.Pooling][][]float32{bert.Mean: want.Mean, bert.CLS: want.CLS} {
			model.Config.Pooling = pooling
			for i, got := range must(embed(t.Context(), model, want.Rows))(t) {
				d := judge.L2(got, vectors[i])
				if t.Log(file, pooling, d); !(float64(d) <= roundingPerLayer*float64(model.Config.Layers)*math.Sqrt(dot(got, got))) {
					t.Errorf("%s, %s pooling, row %d: %g away from Hugging Face's output", file, pooling, i, d)
				}
			}
		}
	}
}

func evaluate(t *testing.T, build func(inputs []*graph.Node) *graph.Node, inputs ...any) []float32 {
	t.Helper()
	exec := must(compile(func(inputs []*graph.Node) []*graph.Node { return []*graph.Node{build(inputs)} }))(t)
	return must(call(exec, nil, inputs))(t)[0]
}

func TestContrastiveLoss(t *testing.T) {
	got := evaluate(t, func(in []*graph.Node) *graph.Node { return contrastive(in[0], in[1], 1) },
		[]float32{0.4, 0.4, 1.5}, []float32{1, 0, 0})
	if want := []float32{0.08, 0.18, 0}; judge.L2(got, want) > 1e-6 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTripletLossMinesTheHardestInTheBatch(t *testing.T) {
	// The first class lies at 0° and 90°, and the second at 60°. The last row has no class.
	sin60 := float32(math.Sqrt(3) / 2)
	got := evaluate(t, func(in []*graph.Node) *graph.Node { return hardTriplet(in[0], in[1]) },
		[][]float32{{2, 0}, {0, 1}, {0.5, sin60}, {1, 0}}, [][]float32{{1, 0}, {1, 0}, {0, 1}, {0, 0}})
	if want := (0.5+sin60)/2 + tripletMargin; judge.L2(got, []float32{want}) > 1e-4 {
		t.Errorf("got %v, want %v", got, want)
	}
}
