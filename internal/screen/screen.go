// Package screen is the linear model over hashed n-grams that clears plainly human windows in
// microseconds, so that the encoder reads only the rest.
package screen

import "math"

// Buckets is the number of weights. N-grams are hashed into them.
const Buckets = 1 << bucketBits

const bucketBits = 21

// Model is a trained screen.
type Model struct {
	// Weights has [Buckets] entries, each to be multiplied by Scale.
	Weights []int8
	Scale   float32
}

// Score is the log-odds, up to a constant, that a machine wrote this window of prose.
func (m Model) Score(window string) float64 {
	var buffer [512]uint32
	features, sum := Features(buffer[:0], window), 0
	for _, bucket := range features {
		sum += int(m.Weights[bucket])
	}
	return float64(sum) * float64(m.Scale) * Norm(features)
}

// Norm is the value of each of these features, which makes long and short windows comparable.
func Norm(features []uint32) float64 { return 1 / math.Sqrt(float64(max(1, len(features)))) }

// Features appends the buckets of each run of one, two and three pieces of prose. A piece is a run
// of letters and digits, or one punctuation mark, so spacing counts for nothing. Repeats are left
// out, or a chant or a chorus would score as far beyond any machine's text.
func Features(buckets []uint32, prose string) []uint32 {
	const fnvOffset, fnvPrime, golden = 14695981039346656037, 1099511628211, 0x9e3779b97f4a7c15
	var last, lastPair uint64
	var seen [1024]uint32 // Each holds its latest bucket, plus one.
	for i := 0; i < len(prose); {
		if prose[i] == ' ' {
			i++
			continue
		}
		piece := (fnvOffset ^ uint64(prose[i])) * fnvPrime
		inWord := isWordByte(prose[i])
		for i++; inWord && i < len(prose) && isWordByte(prose[i]); i++ {
			piece = (piece ^ uint64(prose[i])) * fnvPrime
		}
		pair, triple := (last^last>>29)*golden+piece, (lastPair^lastPair>>29)*golden+piece+1
		for _, hash := range [...]uint64{piece, pair + 2, triple} {
			bucket := uint32((hash ^ hash>>32) * golden >> (64 - bucketBits))
			if slot := &seen[int(bucket)%len(seen)]; *slot != bucket+1 {
				*slot, buckets = bucket+1, append(buckets, bucket)
			}
		}
		last, lastPair = piece, pair
	}
	return buckets
}

func isWordByte(b byte) bool { return b >= 0x80 || b-'a' < 26 || b-'0' < 10 }
