package judge

import (
	"math"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/screen"
)

// UnknownFamily is the family of a post that the model cannot place.
const UnknownFamily = "unknown"

// FamilyVector is what the family classifier reads of some windows.
func FamilyVector(windows []Window) []float32 {
	return mean(windows, func(w *Window) []float32 { return w.Family })
}

// FamilyWords is the most words whose n-grams count towards a family. More would make a long post
// look surer than those on which the confidence was set.
const FamilyWords = 300

// FamilyOdds returns the logit of each of the bundle's families, from the family head's embeddings and
// the wording of the encoded windows.
func (j *Judge) FamilyOdds(r *Reading) []float32 {
	classes := len(j.Bundle.Families)
	weights := j.Bundle.FamilyClassifier.Float
	logits := slices.Clone(weights[len(weights)-classes:])
	for i, value := range FamilyVector(r.Windows) {
		for class := range logits {
			logits[class] += value * weights[i*classes+class]
		}
	}
	if wording := j.Bundle.FamilyWording; wording != nil {
		buckets := screen.Features(nil, r.encodedProse(FamilyWords))
		value := float32(screen.Norm(buckets))
		for _, bucket := range buckets {
			for class, weight := range wording.Int8[int(bucket)%wording.Shape[0]*classes:][:classes] {
				logits[class] += value * float32(weight) * wording.Scale[class]
			}
		}
	}
	return logits
}

// encodedProse joins the encoded windows until it has so many words.
func (r *Reading) encodedProse(words int) string {
	var parts []string
	for i := range r.Windows {
		if w := &r.Windows[i]; w.Encoded() && words > 0 {
			parts, words = append(parts, r.Prose.Slice(w.From, w.To)), words-(w.To-w.From)
		}
	}
	return strings.Join(parts, " ")
}

// GuessFamily returns the likeliest family of a text that is taken to be a machine's, and its
// probability. The first class is people, and the last is every LLM that has no class of its own.
func (j *Judge) GuessFamily(r *Reading) (family string, confidence float64) {
	logits := j.FamilyOdds(r)[1:]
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
