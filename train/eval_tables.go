package train

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/verdict"
)

// lengthBand names a length so that the names sort in order.
func lengthBand(words int) string {
	edges := []int{0, 30, 50, 100, 200, 400}
	i, _ := slices.BinarySearch(edges, words+1)
	if i == len(edges) {
		return fmt.Sprintf("%3d words and more", edges[i-1])
	}
	return fmt.Sprintf("%3d to %d words", edges[i-1], edges[i]-1)
}

func groupBy(outcomes []*outcome, key func(*outcome) string) (keys []string, groups map[string][]*outcome) {
	groups = map[string][]*outcome{}
	for _, o := range outcomes {
		groups[key(o)] = append(groups[key(o)], o)
	}
	return slices.Sorted(maps.Keys(groups)), groups
}

// rateRow is how some texts were labelled. An unscored text counts as not flagged.
type rateRow struct {
	Name                       string
	Flagged, Machine, Unscored proportion
}

func newRateRow(name string, outcomes []*outcome) rateRow {
	row := rateRow{Name: name}
	for _, o := range outcomes {
		row.Flagged.add(o.verdict.Flagged())
		row.Machine.add(o.verdict.Label == verdict.Machine)
		row.Unscored.add(o.verdict.Label == verdict.Unscored)
	}
	return row
}

// printRates prints one set's rates for each label: in all, by source and by length.
func printRates(w io.Writer, outcomes []*outcome) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\tflagged\tmachine\tunscored\n", outcomes[0].set)
	show := func(name string, outcomes []*outcome) {
		row := newRateRow(name, outcomes)
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\n", row.Name, row.Flagged, row.Machine, row.Unscored.yes)
	}
	labels, byLabel := groupBy(outcomes, func(o *outcome) string { return o.label })
	for _, label := range labels {
		show(label+" texts", byLabel[label])
		for _, key := range []func(*outcome) string{
			func(o *outcome) string { return fmt.Sprintf("%+q", o.source) },
			func(o *outcome) string { return lengthBand(o.verdict.Words) },
		} {
			if names, groups := groupBy(byLabel[label], key); len(names) > 1 {
				for _, name := range names {
					show("  "+name, groups[name])
				}
			}
		}
	}
	if s := verdictScores(outcomes); len(s[0]) > 0 && len(s[1]) > 0 {
		fmt.Fprintf(table, "AUROC %.4f\n", s.auroc())
	}
	return table.Flush()
}

func verdictScores(outcomes []*outcome) (s scores) {
	for _, o := range outcomes {
		if o.label == dataset.Human || o.label == dataset.Machine {
			s.add(o.label == dataset.Machine, o.verdict.Score)
		}
	}
	return s
}

// attribution is the forced choice among sixClasses, and how the families named in verdicts fare.
func attribution(outcomes []*outcome) (forced *confusion, named, right proportion) {
	forced = newConfusion(sixClasses...)
	for _, o := range outcomes {
		if class := slices.Index(sixClasses, o.family); class >= 0 && o.verdict.Label != verdict.Unscored {
			forced.add(class, o.sixWay)
		}
		if o.label == dataset.Machine && o.family != "" && o.verdict.Flagged() {
			if named.add(o.verdict.Family != judge.UnknownFamily); o.verdict.Family != judge.UnknownFamily {
				right.add(o.verdict.Family == o.family)
			}
		}
	}
	return forced, named, right
}

func printFamilies(w io.Writer, outcomes []*outcome) error {
	forced, named, right := attribution(outcomes)
	if named.all == 0 {
		return nil
	}
	err := forced.print(w, "family, as a forced choice")
	fmt.Fprintf(w, "flagged machine texts with a named family: %s; named rightly: %s\n", named, right)
	return err
}

// printChanges counts the texts on which two models differ.
func printChanges(w io.Writer, first, second []*outcome) error {
	changes := map[string]int{}
	for i, a := range first[:min(len(first), len(second))] {
		if b := second[i]; a.verdict.Label != b.verdict.Label {
			changes[fmt.Sprintf("%s\t%s\t%s", a.label, a.verdict.Label, b.verdict.Label)]++
		}
	}
	if len(changes) == 0 {
		_, err := fmt.Fprintln(w, "\nThe two models give every text the same label.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\ntexts\tfirst model\tsecond model\tcount")
	for _, change := range slices.Sorted(maps.Keys(changes)) {
		fmt.Fprintf(table, "%s\t%d\n", change, changes[change])
	}
	return table.Flush()
}
