package train

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

// confusion counts texts by their true class (rows) and the class that they were given (columns).
type confusion struct {
	Classes []string
	Counts  [][]int
}

func newConfusion(classes ...string) *confusion {
	return &confusion{Classes: classes, Counts: mapEach(classes, func(string) []int { return make([]int, len(classes)) })}
}

func (c *confusion) add(truth, given int) { c.Counts[truth][given]++ }

func (c *confusion) accuracy() (p proportion) {
	for class := range c.Classes {
		recall := c.recall(class)
		p.yes, p.all = p.yes+recall.yes, p.all+recall.all
	}
	return p
}

func (c *confusion) recall(class int) proportion {
	p := proportion{yes: c.Counts[class][class]}
	for _, count := range c.Counts[class] {
		p.all += count
	}
	return p
}

// Recall is the share of a class's texts that were given it.
func (c *confusion) Recall(class int) float64 { return c.recall(class).share() }

// Precision is the share of the texts given a class that are of it.
func (c *confusion) Precision(class int) float64 {
	p := proportion{yes: c.Counts[class][class]}
	for _, row := range c.Counts {
		p.all += row[class]
	}
	return p.share()
}

// F1 is the harmonic mean of a class's precision and recall.
func (c *confusion) F1(class int) float64 {
	return 2 * c.Precision(class) * c.Recall(class) / max(tiny, c.Precision(class)+c.Recall(class))
}

// macro is the mean of a measure over the classes that have texts.
func (c *confusion) macro(measure func(class int) float64) float64 {
	sum, present := 0.0, 0
	for class := range c.Classes {
		if c.recall(class).all > 0 {
			sum, present = sum+measure(class), present+1
		}
	}
	return sum / float64(max(1, present))
}

func (c *confusion) print(w io.Writer, title string) error {
	fmt.Fprintf(w, "\n%s: accuracy %s, macro F1 %.3f, mean recall %.3f\n", title, c.accuracy(), c.macro(c.F1), c.macro(c.Recall))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "true \\ given\t%s\tprecision\trecall\tF1\t\n", strings.Join(c.Classes, "\t"))
	for class, row := range c.Counts {
		fmt.Fprintf(table, "%s\t%s\t%.3f\t%.3f\t%.3f\t\n", c.Classes[class],
			strings.Join(mapEach(row, strconv.Itoa), "\t"), c.Precision(class), c.Recall(class), c.F1(class))
	}
	return table.Flush()
}
