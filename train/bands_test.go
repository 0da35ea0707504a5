package train

import (
	"math"
	"testing"

	"github.com/byline-gateway/byline/internal/calibration"
	"github.com/byline-gateway/byline/internal/wilson"
)

// With exponential evidence, the true rate at a threshold is known.
func TestThresholdsKeepTheirRatesWithTheStatedConfidence(t *testing.T) {
	const trials, posts = 200, 5000
	for _, rate := range []float64{0.005, 0.001} {
		var kept, tight proportion
		for trial := range trials {
			rng, evidence := seeded(1, trial), make([]float64, posts)
			for i := range evidence {
				evidence[i] = rng.ExpFloat64()
			}
			band := calibration.Band{Curve: fitCurve(evidence, nil)}
			trueRate := math.Exp(-band.Evidence(rate))
			kept.add(trueRate <= rate)
			tight.add(trueRate > rate/4)
		}
		if _, high := wilson.Interval(kept.yes, kept.all); high < confidence || tight.share() < 0.75 {
			t.Errorf("rate %v: kept in %s, and within four times in %s", rate, kept, tight)
		}
	}
}

func TestTooFewPostsNeverLoosenAThreshold(t *testing.T) {
	floor := &calibration.Band{Curve: []calibration.Point{{Evidence: 1, Rate: 0.1}, {Evidence: 7, Rate: 0.001}}}
	for _, posts := range []int{0, 10, 40, postsNeeded(0.005) - 1} {
		band := calibration.Band{MaxWords: 1, Curve: fitCurve(make([]float64, posts), floor)}
		check(t, (&calibration.Calibration{Bands: []calibration.Band{band}}).Check())
		if got, want := band.Evidence(0.005), floor.Evidence(0.005); got < want-1e-9 {
			t.Errorf("%d posts moved the threshold from %v to %v", posts, want, got)
		}
	}
}

func TestSparingCorrectedTextsRaisesOnlyTheBlockingThreshold(t *testing.T) {
	rng := seeded(1, 1)
	for range 100 {
		before := calibration.Band{Curve: fitCurve(mapEach(make([]int, 500), func(int) float64 { return rng.ExpFloat64() }), nil)}
		corrected := 15 * rng.Float64()
		after := calibration.Band{MaxWords: 1, Curve: spareCorrected(before.Curve, corrected)}
		check(t, (&calibration.Calibration{Bands: []calibration.Band{after}}).Check())
		if math.Abs(after.Evidence(0.001)-max(corrected, before.Evidence(0.001))) > 1e-9 || after.Evidence(0.005) != before.Evidence(0.005) {
			t.Fatalf("%v turned %v into %v", corrected, before.Curve, after.Curve)
		}
	}
}

func TestStatistics(t *testing.T) {
	if got, want := (proportion{5, 1000}).String(), "0.50% (0.21-1.17) 5/1000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := (&scores{{1, 2}, {2, 3}}).auroc(); got != 0.875 {
		t.Errorf("AUROC is %v", got)
	}
	c := confusion{Classes: []string{"a", "b"}, Counts: [][]int{{8, 2}, {4, 6}}}
	if c.Precision(1) != 0.75 || c.Recall(1) != 0.6 || math.Abs(c.F1(1)-2.0/3) > 1e-9 || c.accuracy().share() != 0.7 {
		t.Errorf("precision %v, recall %v, F1 %v", c.Precision(1), c.Recall(1), c.F1(1))
	}
}
