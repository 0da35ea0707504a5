package judge

import (
	"math"
	"slices"
)

// UnknownFamily is the family of a post that the model cannot place.
const UnknownFamily = "unknown"

// FamilyVector is what the family classifier reads of some windows.
func FamilyVector(windows []Window) []float32 {
	return mean(windows, func(w *Window) []float32 { return w.Family })
}

// FamilyOdds returns the logit of each of the bundle's families for some windows.
func (j *Judge) FamilyOdds(windows []Window) []float32 {
	classes := len(j.Bundle.Families)
	weights := j.Bundle.FamilyClassifier.Float
	logits := slices.Clone(weights[len(weights)-classes:])
	for i, value := range FamilyVector(windows) {
		for class := range logits {
			logits[class] += value * weights[i*classes+class]
		}
	}
	return logits
}

// GuessFamily returns the likeliest family of a text that is taken to be a machine's, and its
// probability. The first class is people, and the last is every LLM that has no class of its own.
func (j *Judge) GuessFamily(r *Reading) (family string, confidence float64) {
	logits := j.FamilyOdds(r.Windows)[1:]
	top, sum := slices.Max(logits), 0.0
	for _, logit := range logits {
		sum += math.Exp(float64(logit - top))
	}
	if class := slices.Index(logits, top); class >= 0 && class < len(logits)-1 {
		return j.Bundle.Families[1+class], 1 / sum
	}
	return UnknownFamily, 0
}

// Family names the LLM family behind a flagged text, if the model is sure enough.
func (j *Judge) Family(r *Reading) string {
	if family, confidence := j.GuessFamily(r); confidence >= j.Bundle.Calibration.FamilyConfidence {
		return family
	}
	return UnknownFamily
}
