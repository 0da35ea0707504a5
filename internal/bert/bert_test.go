package bert

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestQuantisedTensorsStayCloseAndSurviveAFile(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		rows, columns, axis := 1+rng.IntN(9), 1+rng.IntN(9), rng.IntN(2)
		float := &Tensor{Shape: []int{rows, columns}, Float: make([]float32, rows*columns)}
		for i := range float.Float {
			float.Float[i] = float32(rng.NormFloat64() * float64(rng.IntN(3)))
		}
		tensors := map[string]*Tensor{"float": float, "int8": float.Quantised(axis)}
		back := tensors["int8"].Floats()
		float.eachCell(axis, func(i, channel int) {
			if !(math.Abs(float64(back[i]-float.Float[i])) <= 0.501*float64(tensors["int8"].Scale[channel])) {
				t.Fatalf("%v came back as %v", float.Float[i], back[i])
			}
		})
		file, err := MarshalTensors(tensors)
		if err != nil {
			t.Fatal(err)
		}
		if read, err := UnmarshalTensors(file); err != nil || !reflect.DeepEqual(read, tensors) {
			t.Fatalf("read %v, want %v: %v", read, tensors, err)
		}
	}
}

func TestAnUnusableCheckpointIsNamed(t *testing.T) {
	good := checkpointConfig{Type: "bert", Activation: "gelu", Layers: 2}
	other := good
	other.Type = "gpt2"
	for want, c := range map[string]struct {
		config checkpointConfig
		layers int
	}{`"gpt2" model`: {other, 0}, "2 layers, not 3": {good, 3}, "no float32 tensor embeddings.word": {good, 0}} {
		if _, err := importCheckpoint(c.config, nil, c.layers); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMistypedPathIsNotTakenForAName(t *testing.T) {
	for _, path := range []string{"./encodr", "../encodr", "models/old/encodr", "encodr/", t.TempDir() + "/encodr"} {
		if _, _, err := FromHub(t.Context(), path, 0); err == nil || !strings.HasSuffix(err.Error(), "there is no such folder") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
