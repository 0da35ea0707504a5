package admin

import (
	"fmt"
	"math"
	"strings"
)

// The plotting area, within the 360 by 180 units of a chart's SVG.
const (
	plotLeft, plotWidth  = 48.0, 304.0
	plotBottom, plotSize = 154.0, 142.0
	maxLabels            = 6
)

// chart is a bar chart with stacked series.
type chart struct {
	Title, Note string
	// Labels name the columns.
	Labels  []string
	Series  []series
	Percent bool
}

type series struct {
	// Class picks the colour.
	Name, Class string
	Values      []float64
}

type bar struct {
	X, Y, Width, Height float64
	Class, Title        string
}

type tick struct {
	X, Y float64
	Text string
}

func (c chart) tallest() float64 {
	var tallest float64
	for i := range c.Labels {
		var sum float64
		for _, s := range c.Series {
			sum += s.Values[i]
		}
		tallest = max(tallest, sum)
	}
	return tallest
}

// Empty reports whether there is nothing to draw.
func (c chart) Empty() bool { return c.tallest() == 0 }

// top is the end of the axis: a round number whose half is whole.
func (c chart) top() float64 {
	half := max(1, c.tallest()/2-1e-9)
	step := math.Pow(10, math.Floor(math.Log10(half)))
	return 2 * math.Ceil(half/step) * step
}

func (c chart) format(value float64) string {
	if c.Percent {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + "%"
	}
	return number(int(value))
}

// Bars are the rectangles to draw.
func (c chart) Bars() []bar {
	var bars []bar
	column, scale := plotWidth/float64(len(c.Labels)), plotSize/c.top()
	for i, label := range c.Labels {
		y := plotBottom
		for _, s := range c.Series {
			if height := s.Values[i] * scale; height > 0 {
				y -= height
				bars = append(bars, bar{
					X: plotLeft + (float64(i)+0.1)*column, Y: y, Width: 0.8 * column, Height: height,
					Class: s.Class, Title: fmt.Sprintf("%s, %s: %s", label, s.Name, c.format(s.Values[i])),
				})
			}
		}
	}
	return bars
}

// Levels are the grid lines.
func (c chart) Levels() []tick {
	var levels []tick
	for _, share := range []float64{0, 0.5, 1} {
		levels = append(levels, tick{plotLeft, plotBottom - share*plotSize, c.format(share * c.top())})
	}
	return levels
}

// Ticks are as many of the labels as fit.
func (c chart) Ticks() []tick {
	var ticks []tick
	n := len(c.Labels)
	for i := 0; i < n; i += (n + maxLabels - 1) / maxLabels {
		ticks = append(ticks, tick{plotLeft + (float64(i)+0.5)*plotWidth/float64(n), plotBottom + 17, c.Labels[i]})
	}
	return ticks
}
