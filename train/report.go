package train

import (
	"bytes"
	_ "embed"
	"html/template"
	"os"

	"github.com/byline-gateway/byline/internal/dataset"
)

//go:embed report.html
var reportPage string

// reportSet is one set's part of the page.
type reportSet struct {
	Name       string
	Rates      []rateRow
	Charts     []chart
	Confusions map[string]*confusion
}

// writeReport writes one page that needs no other file. It holds no text of any post.
func writeReport(path string, outcomes []*outcome) error {
	names, sets := groupBy(outcomes, func(o *outcome) string { return o.set })
	page, err := template.New("").Parse(reportPage)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	err = page.Execute(&html, struct {
		Model string
		Sets  []reportSet
	}{outcomes[0].verdict.Model, mapEach(names, func(name string) reportSet { return newReportSet(name, sets[name]) })})
	if err != nil {
		return err
	}
	return os.WriteFile(path, html.Bytes(), 0o644)
}

func newReportSet(name string, outcomes []*outcome) reportSet {
	set := reportSet{Name: name, Confusions: map[string]*confusion{}}
	labels, byLabel := groupBy(outcomes, func(o *outcome) string { return o.label })
	detection := newConfusion(dataset.Human, dataset.Machine)
	for _, label := range labels {
		set.Rates = append(set.Rates, newRateRow(label, byLabel[label]))
	}
	for truth, label := range detection.Classes {
		for _, o := range byLabel[label] {
			detection.add(truth, binary(o.verdict.Flagged()))
		}
	}
	if s := verdictScores(outcomes); len(s[0]) > 0 && len(s[1]) > 0 {
		set.Charts, set.Confusions["Detection (flagged counts as machine)"] = append(set.Charts, rocChart(s)), detection
	}
	if forced, named, _ := attribution(outcomes); named.all > 0 {
		set.Confusions["Family, as a forced choice"] = forced
	}
	if encoded := filter(outcomes, func(o *outcome) bool { return o.embedding != nil }); len(encoded) > 1 {
		set.Charts = append(set.Charts, distanceChart(encoded), mapChart(encoded))
	}
	return set
}
