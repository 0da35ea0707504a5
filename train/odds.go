package train

import (
	"context"
	"io"

	"github.com/byline-gateway/byline/internal/calibration"
	"github.com/byline-gateway/byline/internal/judge"
)

const (
	// screenLoss is the share of machine windows that the screen may clear. They are mostly ones that
	// the encoder would miss as well.
	screenLoss = 0.02
	// A window's log-odds are those that the loss gave the encoder, even at the distance evenOdds, plus
	// screenWeight times the screen's. Both were chosen on whole posts of dev: a fit to single
	// windows flags as many machine posts, but fewer machine paragraphs inside human ones.
	evenOdds     = 0.4
	screenWeight = 0.7
	// nearShare is the share of machine texts that lie near enough to the bank to serve as Text B.
	nearShare = 0.7
	// correctedRate is the share of people's texts that may be labelled "machine" once an LLM has corrected them.
	correctedRate = 0.02
	// wholeTexts is how many dev texts have every window encoded.
	wholeTexts = 5000
)

// calibrateOnDev makes a whole calibration from texts of both labels. With distanceOnly the screen
// neither clears windows nor counts towards their odds.
func calibrateOnDev(ctx context.Context, log io.Writer, j *judge.Judge, dev []*text, distanceOnly bool) (*calibration.Calibration, error) {
	texts := sample(seeded(0, 0), dev, wholeTexts)
	if err := needBothLabels("a sample of the texts to calibrate on", texts); err != nil {
		return nil, err
	}
	readings, err := readAll(ctx, newProgress(log, "setting the screen", 0, len(texts)), j, texts, judge.EveryWindow)
	if err != nil {
		return nil, err
	}
	var machineDistances, machineScreens []float64
	for i, r := range readings {
		if texts[i].machine() {
			machineDistances = append(machineDistances, r.Distance())
			machineScreens = append(machineScreens, mapEach(r.Windows, func(w judge.Window) float64 { return w.Screen })...)
		}
	}
	c := &calibration.Calibration{
		ScreenThreshold: judge.EveryWindow, ClearedDistance: margin, Bias: steepness * evenOdds, PerDistance: -steepness,
		Near: quantile(machineDistances, nearShare), FamilyConfidence: familyConfidence(j, texts, readings),
	}
	if !distanceOnly {
		c.ScreenThreshold, c.PerScreen = quantile(machineScreens, screenLoss), screenWeight
	}
	if c.Corrected, err = correctedEvidence(ctx, log, j, c, dev); err != nil {
		return nil, err
	}
	c.Bands, err = fitBands(ctx, log, j, c, filter(dev, (*text).human), nil)
	return c, err
}

// correctedEvidence is what correctedRate of dev's corrected texts exceed, or 0 if they are too few to tell.
func correctedEvidence(ctx context.Context, log io.Writer, j *judge.Judge, c *calibration.Calibration, dev []*text) (float64, error) {
	corrected := filter(findRewrites(dev), func(r rewrite) bool { return r.kept > onlyCorrected })
	if len(corrected) < 1/correctedRate {
		return 0, nil
	}
	texts := mapEach(corrected, func(r rewrite) *text { return r.text })
	evidence, err := readEvidence(ctx, newProgress(log, "reading corrected texts", 0, len(texts)), j, c, texts)
	if err != nil {
		return 0, err
	}
	return quantile(evidence, 1-correctedRate), nil
}
