package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/byline-gateway/byline/internal/wilson"
	"github.com/byline-gateway/byline/verdict"
)

var tableInPage = regexp.MustCompile(`(?s)<!-- check-llm -->.*<!-- /check-llm -->`)

type outcome struct {
	machine bool
	verdict verdict.Verdict
	took    time.Duration
	calls   int
}

// row is the outcomes with one kind of reference, and those of the same posts with the bank alone.
type row struct {
	name           string
	outcomes, bank []outcome
}

type counts struct {
	machines, caught, humans, accused int
	// joined counts the verdicts that a Text B went into; lost, the machine posts that only the bank flags.
	joined, lost int
}

func (r row) counts() (c counts) {
	for i, o := range r.outcomes {
		total, flagged := &c.humans, &c.accused
		if o.machine {
			total, flagged = &c.machines, &c.caught
		}
		if *total++; o.verdict.Flagged() {
			*flagged++
		} else if o.machine && r.bank != nil && r.bank[i].verdict.Flagged() {
			c.lost++
		}
		if o.verdict.Reference == verdict.Cache || o.verdict.Reference == verdict.Generated {
			c.joined++
		}
	}
	return c
}

// check holds a kind of Text B to its promises.
func (r row) check() error {
	c := r.counts()
	// An exact test, since Wilson's interval is too narrow for a count of one or two.
	const significance = 0.025
	chance := distuv.Binomial{N: float64(c.humans), P: verdict.DefaultSuspectRate}.Survival(float64(c.accused - 1))
	switch {
	case c.joined == 0:
		return fmt.Errorf("%s: no verdict used it", r.name)
	case c.lost > 0:
		return fmt.Errorf("%s: lets through %d machine posts that the bank flags", r.name, c.lost)
	case chance < significance:
		return fmt.Errorf("%s: flags %d of %d human posts, which is more than promised", r.name, c.accused, c.humans)
	}
	return nil
}

func table(model string, rows []row) string {
	var b strings.Builder
	b.WriteString("| References | Posts | Used Text B | Machine flagged | Humans flagged | Mean ms a post | LLM calls a post |\n")
	b.WriteString("|---|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range rows {
		var times, calls []float64
		for _, o := range r.outcomes {
			times, calls = append(times, 1000*o.took.Seconds()), append(calls, float64(o.calls))
		}
		c := r.counts()
		fmt.Fprintf(&b, "| %s | %d | %d | %s | %s | %s | %s |\n", r.name, len(r.outcomes), c.joined,
			share(c.caught, c.machines), share(c.accused, c.humans), mean(times, 1), mean(calls, 2))
	}
	fmt.Fprintf(&b, "\nModel `%s`.\n", model)
	return b.String()
}

func share(k, n int) string {
	low, high := wilson.Interval(k, n)
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", 100*float64(k)/float64(n), 100*low, 100*high)
}

func mean(values []float64, digits int) string {
	m, deviation := stat.MeanStdDev(values, nil)
	return fmt.Sprintf("%.*f ± %.*f", digits, m, digits, wilson.Z*stat.StdErr(deviation, float64(len(values))))
}

// publish prints the table, and puts it into the page if one is named.
func publish(table, page string) error {
	if fmt.Print(table); page == "" {
		return nil
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	if !tableInPage.Match(text) {
		return errors.New(page + " has no place marked for the table")
	}
	text = tableInPage.ReplaceAllLiteral(text, []byte("<!-- check-llm -->\n"+table+"<!-- /check-llm -->"))
	return os.WriteFile(page, text, 0o600)
}
