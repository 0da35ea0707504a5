package train

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/byline-gateway/byline/internal/calibration"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// bandEdges are the first length of each band, and the first beyond the last. From 75 words they
// follow the number of windows.
var bandEdges = []int{prose.MinWords, 40, 50, 75, 125, 175, 275, 401}

// curveRates are the rates at which a band's curve has points.
var curveRates = []float64{0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0001}

const (
	// confidence is how sure each point of a curve is that its rate is not exceeded.
	confidence = 0.8
	// fewestPosts is the least that a band's curve is drawn from.
	fewestPosts = 30
	// fewestAbove posts must lie beyond a threshold that is read from the posts, so that one which is
	// wrongly labelled cannot set it.
	fewestAbove = 2
	// mostPosts bounds the work on one band. More would hardly move its thresholds.
	mostPosts = 30000
)

// enoughToCalibrate reports texts with too few people's to draw even the shortest band's curve.
func enoughToCalibrate(texts []*text) error {
	if humans := len(filter(texts, (*text).human)); humans < fewestPosts {
		return fmt.Errorf("only %d human posts of %d English words or more to calibrate on; at least %d are needed",
			humans, prose.MinWords, fewestPosts)
	}
	return nil
}

// fitBands measures the evidence that human texts give at every length. A text counts in its own
// band and, cropped, in each shorter one. previous, if given, is kept to where the texts are too few.
func fitBands(ctx context.Context, log io.Writer, j *judge.Judge, c *calibration.Calibration, humans []*text, previous []calibration.Band) ([]calibration.Band, error) {
	rng := seeded(0, 0)
	var bands []calibration.Band
	for i := range len(bandEdges) - 1 {
		band := calibration.Band{MinWords: bandEdges[i], MaxWords: bandEdges[i+1] - 1}
		longEnough := sample(rng, filter(humans, func(t *text) bool { return t.words() >= band.MinWords }), mostPosts)
		crops := mapEach(longEnough, func(t *text) *text { return cropToBand(rng, t, band) })
		name := fmt.Sprintf("calibrating %d to %d words", band.MinWords, band.MaxWords)
		evidence, err := readEvidence(ctx, newProgress(log, name, 0, len(crops)), j, c, crops)
		if err != nil {
			return nil, err
		}
		var floor *calibration.Band
		if at := slices.IndexFunc(previous, func(b calibration.Band) bool { return b.MaxWords >= band.MaxWords }); at >= 0 {
			floor = &previous[at]
		}
		if len(crops) < fewestPosts && floor == nil {
			break // Longer posts are held to the last band, in proportion to their length.
		}
		band.Posts, band.Curve = len(crops), spareCorrected(fitCurve(evidence, floor), c.Corrected)
		bands = append(bands, band)
	}
	return bands, nil
}

// readEvidence returns the evidence of each text's strongest passage.
func readEvidence(ctx context.Context, p *progress, j *judge.Judge, c *calibration.Calibration, texts []*text) ([]float64, error) {
	readings, err := readAll(ctx, p, j, texts, c.ScreenThreshold)
	if err != nil {
		return nil, err
	}
	return mapEach(readings, func(r *judge.Reading) float64 { return r.Strongest(c).Evidence }), nil
}

// spareCorrected moves the end of a curve up, so that by default the label "machine" takes at least the
// evidence corrected. Old posts cannot show this, since nobody had an LLM to fix their grammar.
func spareCorrected(curve []calibration.Point, corrected float64) []calibration.Point {
	if corrected == 0 {
		return curve
	}
	band := calibration.Band{Curve: curve}
	rise := max(0, corrected-band.Evidence(verdict.DefaultMachineRate))
	return mapEach(curve, func(p calibration.Point) calibration.Point {
		if p.Rate <= verdict.DefaultMachineRate {
			p.Evidence += rise
		}
		return p
	})
}

// cropToBand returns the text if it is in the band, and else a passage of it that is.
func cropToBand(rng *rand.Rand, t *text, band calibration.Band) *text {
	if t.words() <= band.MaxWords {
		return t
	}
	words := band.MinWords + rng.IntN(band.MaxWords-band.MinWords+1)
	start := min(t.words()-words, judge.SentenceStart(t.prose, rng.IntN(t.words()-words+1)))
	return t.crop(start, start+words)
}

// crop returns the words [from, to) as a text of their own.
func (t *text) crop(from, to int) *text {
	words := slices.Clone(t.prose.Words[from:to])
	for i := range words {
		words[i].At -= t.prose.Words[from].At
	}
	return &text{Record: t.Record, prose: prose.Prose{Text: t.prose.Slice(from, to), Words: words}}
}

// fitCurve sets each point where, with the stated confidence, at most its rate of such posts give
// more evidence. Past the rates that so many posts can show, the tail is taken to fall as it did
// before, and no point is set below floor's.
func fitCurve(evidence []float64, floor *calibration.Band) []calibration.Point {
	if len(evidence) < fewestPosts {
		return floor.Curve
	}
	slices.Sort(evidence)
	slices.Reverse(evidence)
	// In an exponential tail, the mean excess over any point is what divides the rate by e.
	tail, excess := max(fewestPosts/2, len(evidence)/200), 0.0
	for _, e := range evidence[:tail] {
		excess += (e - evidence[tail]) / float64(tail)
	}
	const leastStep = 1e-3
	var curve []calibration.Point
	last := calibration.Point{Evidence: math.Inf(-1)}
	for _, rate := range curveRates {
		point := calibration.Point{Rate: rate}
		if above := allowedAbove(len(evidence), rate); above >= fewestAbove {
			point.Evidence = evidence[above] + leastStep
		} else {
			point.Evidence = last.Evidence + excess*math.Log(last.Rate/rate)
			if floor != nil {
				point.Evidence = max(point.Evidence, floor.Evidence(rate))
			}
		}
		point.Evidence = max(point.Evidence, last.Evidence+leastStep)
		curve, last = append(curve, point), point
	}
	return curve
}

// allowedAbove is the most of n posts that may pass a threshold for its true rate to be at most
// rate, with the stated confidence. It is -1 if n is too small to show that at all.
func allowedAbove(n int, rate float64) int {
	logChance, atMost := float64(n)*math.Log1p(-rate), 0.0
	for k := range n {
		if atMost += math.Exp(logChance); atMost > 1-confidence {
			return k - 1
		}
		logChance += math.Log(float64(n-k) / float64(k+1) * rate / (1 - rate))
	}
	return n - 1
}

// postsNeeded is the fewest posts from which a rate's threshold can be read.
func postsNeeded(rate float64) int {
	return sort.Search(int(100/rate), func(n int) bool { return allowedAbove(n, rate) >= fewestAbove })
}
