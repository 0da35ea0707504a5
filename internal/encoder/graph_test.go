package encoder

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/ort"
)

func openOnCPU(tb testing.TB, m *bert.Model, o Options, a arithmetic, tokenBudget int) *Encoder {
	tb.Helper()
	if err := ort.Load(""); err != nil {
		tb.Fatal(err)
	}
	e, err := open(m, o, CPU, a, tokenBudget)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(e.Close)
	return e
}

func encodeAll(tb testing.TB, e *Encoder, windows ...[]int32) []Output {
	tb.Helper()
	outputs, err := e.Encode(tb.Context(), len(windows), func(i int) []int32 { return windows[i] })
	if err != nil || len(outputs) != len(windows) {
		tb.Fatalf("got %d of %d outputs, error %v", len(outputs), len(windows), err)
	}
	return outputs
}

// expectClose compares each part of an output, relative to that part's length.
func expectClose(tb testing.TB, got, want Output, tolerance float32) {
	tb.Helper()
	for name, pair := range map[string][2][]float32{
		"embedding": {got.Embedding, want.Embedding}, "nearest": {got.Nearest, want.Nearest}, "family": {got.Family, want.Family},
	} {
		if len(pair[0]) != len(pair[1]) || (pair[0] == nil) != (pair[1] == nil) {
			tb.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		} else if off := distance(pair[0], pair[1]); off > tolerance*length(pair[1]) || math.IsNaN(float64(off)) {
			tb.Errorf("%s is off by %g of its length, want at most %g", name, off/length(pair[1]), tolerance)
		}
	}
}

func TestGraphsMatchTheReference(t *testing.T) {
	full, bank := randomModel(tiny), randomBank(50, 32)
	bare := &bert.Model{Config: tiny, Tensors: maps.Clone(full.Tensors)}
	bare.Config.Pooling = bert.CLS
	maps.DeleteFunc(bare.Tensors, func(name string, _ *bert.Tensor) bool { return strings.HasPrefix(name, "head.") })

	for _, test := range []struct {
		name        string
		model       *bert.Model
		bank        *bert.Tensor
		arithmetic  arithmetic
		tokenBudget int
		tolerance   float32
	}{
		{"fp32", full, bank, signedInt8, 0, 1e-4},
		{"fp32, first token, no heads, no bank", bare, nil, signedInt8, 0, 1e-4},
		{"a bank smaller than the neighbours", full, randomBank(3, 32), signedInt8, 0, 1e-4},
		{"int8", full.Quantised(), bank, signedInt8, 0, 0.04},
		{"int8 without VNNI", full.Quantised(), bank, unsignedInt8, 0, 0.04},
		{"fp16 in padded batches", full.Quantised(), bank, half, 512, 0.005},
		{"fp16, first token", bare, nil, half, 512, 0.005},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.arithmetic == signedInt8 {
				test.arithmetic = cpuArithmetic()
			}
			e := openOnCPU(t, test.model, Options{Bank: test.bank, Neighbours: 16}, test.arithmetic, test.tokenBudget)
			random := rand.New(rand.NewPCG(5, 6))
			var windows [][]int32
			for _, n := range []int{2, 3, 17, 65, 9, 30} {
				windows = append(windows, randomIDs(random, tiny, n))
			}
			plain := newReference(test.model)
			for i, got := range encodeAll(t, e, windows...) {
				expectClose(t, got, plain.encode(windows[i], test.bank, 16), test.tolerance)
			}
		})
	}
}

// A trained bank is a tight cluster far from the origin, where careless fp32 loses the distances.
func TestDistancesToATightBank(t *testing.T) {
	m, random := randomModel(tiny), rand.New(rand.NewPCG(7, 8))
	ids := randomIDs(random, tiny, tiny.Positions)
	embedding := encodeAll(t, openOnCPU(t, m, Options{}, signedInt8, 0), ids)[0].Embedding
	bank := randomTensor(random, 0, 1e-3, 100, len(embedding))
	for i := range bank.Shape[0] {
		addScaled(row(bank, i), embedding, 1)
	}
	got := encodeAll(t, openOnCPU(t, m, Options{Bank: bank, Neighbours: 8}, signedInt8, 0), ids)[0]
	expectClose(t, Output{Nearest: got.Nearest}, Output{Nearest: nearest(embedding, bank, 8)}, 1e-3)
}

func TestAnOverflowInFP16GivesNoDistances(t *testing.T) {
	m := randomModel(tiny)
	m.Bias(bert.Layer(0, bert.Down)).Float[0] = 1e6
	e := openOnCPU(t, m, Options{Bank: randomBank(50, 32), Neighbours: 4}, half, 512)
	if outputs, err := e.Encode(t.Context(), 1, func(int) []int32 { return someIDs }); len(outputs) > 0 || !errors.Is(err, errOverflow) {
		t.Errorf("got %v and error %v", outputs, err)
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	broken := randomModel(tiny)
	delete(broken.Tensors, bert.Layer(1, bert.Up)+".bias")
	for _, test := range []struct {
		model   *bert.Model
		options Options
		want    string
	}{
		{broken, Options{}, "layer.1.up.bias"},
		{randomModel(tiny), Options{Bank: randomBank(5, 31), Neighbours: 2}, "bank"},
		{randomModel(tiny), Options{Device: "tpu"}, `unknown device "tpu"`},
		{randomModel(tiny), Options{Workers: -1}, "-1 workers"},
	} {
		if _, err := Open(test.model, test.options); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got error %v, want one that says %q", err, test.want)
		}
	}
}

func TestCUDAIsNeverASilentCPU(t *testing.T) {
	chosen, why, err := ChooseDevice(Auto, "")
	if err != nil || (chosen == CPU) == (why == "") {
		t.Fatalf("auto chose %q because %q, error %v", chosen, why, err)
	}
	e, err := Open(randomModel(tiny), Options{Device: CUDA})
	if err == nil {
		defer e.Close()
	}
	if chosen == CUDA && (err != nil || e.Device() != CUDA) {
		t.Errorf("CUDA works, but opening it gave error %v", err)
	}
	if chosen == CPU && (err == nil || !strings.Contains(err.Error(), "byline setup --gpu")) {
		t.Errorf("without CUDA got error %v, want one that names the fix", err)
	}
}
