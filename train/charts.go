package train

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/dataset"
)

// chart is a plot whose places are given in a square from 0 to 100, with y running down as in SVG.
type chart struct {
	Title, XLabel, YLabel string
	XTicks, YTicks        []tick
	Series                []series
}

type tick struct {
	At    float64
	Label string
}

// series is an SVG path: a line, or with Dots, one dot for each of its points.
type series struct {
	Name, Path string
	Dots       bool
}

// point adds x and y, from 0 to 1, to the path.
func (s *series) point(x, y float64) {
	format := "L%.1f %.1f"
	if s.Dots || s.Path == "" {
		format = "M%.1f %.1fh0"
	}
	s.Path += fmt.Sprintf(format, 100*x, 100-100*y)
}

func evenTicks(down bool, labels ...string) []tick {
	ticks := make([]tick, len(labels))
	for i, label := range labels {
		ticks[i] = tick{math.Abs(100*float64(binary(down)) - 100*float64(i)/float64(len(labels)-1)), label}
	}
	return ticks
}

// rocChart has a logarithmic axis, because only the lowest false-positive rates matter.
func rocChart(s scores) chart {
	const decades, points = 4, 80
	curve := series{Name: fmt.Sprintf("AUROC %.4f", s.auroc())}
	for i := range points + 1 {
		x := float64(i) / points
		if rate := math.Pow(10, decades*(x-1)); rate >= 1/float64(len(s[0])) {
			curve.point(x, s.detectedAt(rate))
		}
	}
	return chart{
		Title: "ROC", XLabel: "human texts flagged", YLabel: "machine texts flagged", Series: []series{curve},
		XTicks: evenTicks(false, "0.01%", "0.1%", "1%", "10%", "100%"), YTicks: evenTicks(true, "0", "25%", "50%", "75%", "100%"),
	}
}

func distanceChart(encoded []*outcome) chart {
	const bins, farthest = 30, 1.5
	labels, byLabel := groupBy(encoded, func(o *outcome) string { return o.label })
	c := chart{
		Title: "Distances of the texts that were encoded", XLabel: "distance to the bank", YLabel: "texts, against each label's peak",
		XTicks: evenTicks(false, "0", "0.5", "1", "1.5+"),
	}
	for _, label := range labels {
		counts := make([]float64, bins)
		for _, o := range byLabel[label] {
			counts[min(bins-1, int(o.verdict.Distance/farthest*bins))]++
		}
		steps := series{Name: label}
		for bin, count := range counts {
			steps.point(float64(bin)/bins, count/slices.Max(counts))
			steps.point(float64(bin+1)/bins, count/slices.Max(counts))
		}
		c.Series = append(c.Series, steps)
	}
	return c
}

// mapChart draws embeddings along their first two principal components.
func mapChart(encoded []*outcome) chart {
	const mostPoints = 2000
	encoded = sample(seeded(0, 0), encoded, mostPoints)
	residuals := mapEach(encoded, func(o *outcome) []float32 { return slices.Clone(o.embedding) })
	sum := make([]float32, len(residuals[0]))
	for _, r := range residuals {
		addScaled(sum, r, 1)
	}
	for _, r := range residuals {
		addScaled(r, sum, -1/float64(len(residuals)))
	}
	xs, ys := takeComponent(residuals), takeComponent(residuals)
	dots := map[string]*series{}
	for i, o := range encoded {
		name := o.label
		if o.label == dataset.Machine && slices.Contains(sixClasses, o.family) {
			name = o.family
		}
		dots[name] = cmp.Or(dots[name], &series{Name: name, Dots: true})
		dots[name].point(xs[i], ys[i])
	}
	c := chart{Title: "Embeddings of the texts that were encoded", XLabel: "first principal component", YLabel: "second principal component"}
	for _, s := range dots {
		c.Series = append(c.Series, *s)
	}
	slices.SortFunc(c.Series, func(a, b series) int { return strings.Compare(a.Name, b.Name) })
	return c
}

// takeComponent finds the vectors' main direction by power iteration and removes it from them. It
// returns each one's place along it, from 0 to 1.
func takeComponent(vectors [][]float32) []float64 {
	const iterations = 40
	direction := slices.Repeat([]float32{1}, len(vectors[0]))
	for range iterations {
		next := make([]float32, len(direction))
		for _, v := range vectors {
			addScaled(next, v, dot(v, direction))
		}
		clear(direction)
		addScaled(direction, next, 1/math.Sqrt(dot(next, next)+tiny))
	}
	places := mapEach(vectors, func(v []float32) float64 { return dot(v, direction) })
	low, high := slices.Min(places), slices.Max(places)
	for i, v := range vectors {
		addScaled(v, direction, -places[i])
		places[i] = (places[i] - low) / (high - low + tiny)
	}
	return places
}
