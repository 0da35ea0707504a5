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
	screenLoss = 0.03
	// nearShare is the share of machine texts that lie near enough to the bank to serve as Text B.
	nearShare = 0.7
	// oddsTexts is how many dev texts are encoded whole, to weigh distance against the screen's score.
	oddsTexts = 5000
)

// calibrateOnDev makes a whole calibration from texts of both labels. With distanceOnly the screen
// neither clears windows nor counts towards their odds.
func calibrateOnDev(ctx context.Context, log io.Writer, j *judge.Judge, dev []*text, distanceOnly bool) (*calibration.Calibration, error) {
	texts := sample(seeded(0, 0), dev, oddsTexts)
	readings, err := readAll(ctx, newProgress(log, "weighing the evidence", 0, len(texts)), j, texts, everyWindow)
	if err != nil {
		return nil, err
	}
	c := &calibration.Calibration{ScreenThreshold: everyWindow, FamilyConfidence: familyConfidence(j, texts, readings)}
	var machineDistances, machineScreens []float64
	for i, r := range readings {
		if texts[i].machine() {
			machineDistances = append(machineDistances, r.Distance())
			machineScreens = append(machineScreens, mapEach(r.Windows, func(w judge.Window) float64 { return w.Screen })...)
		}
	}
	c.Near = quantile(machineDistances, nearShare)
	if !distanceOnly {
		c.ScreenThreshold = quantile(machineScreens, screenLoss)
	}
	fitOdds(c, texts, readings, distanceOnly)
	c.Bands, err = fitBands(ctx, log, j, c, filter(dev, (*text).human), nil)
	return c, err
}

// fitOdds fits a window's log-odds to its distance and its screen score.
func fitOdds(c *calibration.Calibration, texts []*text, readings []*judge.Reading, distanceOnly bool) {
	var examples [][]feature
	var classes []int
	cleared := []float64{margin}
	for i, r := range readings {
		for _, w := range r.Windows {
			if w.Screen < c.ScreenThreshold {
				cleared = append(cleared, w.Distance())
			}
			// The distance goes in as it does in the loss, so that both inputs have about one scale.
			inputs := []float32{float32((radius - w.Distance()) * steepness), float32(w.Screen) * float32(binary(!distanceOnly))}
			examples, classes = append(examples, denseFeatures(inputs)), append(classes, binary(texts[i].machine()))
		}
	}
	model := fitRegression(seeded(0, 0), examples, classes, 2, 2)
	weight := func(row int) float64 { return float64(model.weights[2*row+1] - model.weights[2*row]) }
	c.PerDistance, c.PerScreen, c.Bias = -weight(0)*steepness, weight(1), weight(2)+weight(0)*steepness*radius
	c.ClearedDistance = quantile(cleared, 0.5)
}
