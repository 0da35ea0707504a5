package encoder

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/byline-gateway/byline/internal/bert"
)

// shipped is the shape of the default model.
var shipped = bert.Config{
	Layers: 3, Hidden: 384, AttentionHeads: 12, Intermediate: 1536, Vocabulary: 30522, Positions: 256, Epsilon: 1e-12, Pooling: bert.Mean,
}

func BenchmarkWindow(b *testing.B) {
	m := randomModel(shipped)
	options := Options{Workers: 1, Bank: randomBank(1024, 32), Neighbours: 16}
	for _, kind := range []struct {
		name       string
		model      *bert.Model
		arithmetic arithmetic
	}{{"int8", m.Quantised(), cpuArithmetic()}, {"uint8", m.Quantised(), unsignedInt8}, {"fp32", m, signedInt8}} {
		e := openOnCPU(b, kind.model, options, kind.arithmetic, 0)
		for _, tokens := range []int{64, 128, 256} {
			ids := randomIDs(rand.New(rand.NewPCG(1, 1)), shipped, tokens)
			b.Run(fmt.Sprintf("%s/%d", kind.name, tokens), func(b *testing.B) {
				for b.Loop() {
					encodeAll(b, e, ids)
				}
			})
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	m := randomModel(shipped).Quantised()
	for b.Loop() {
		openOnCPU(b, m, Options{}, cpuArithmetic(), 0).Close()
	}
}
