package admin

import (
	"fmt"
	"net/http"
	"time"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/wire"
)

type trendsPage struct {
	Month   bool
	Figures []figure
	Charts  []chart
}

type figure struct{ Value, Name string }

func (s *server) trends(v *visit) error {
	page := trendsPage{Month: v.r.FormValue("span") == "month"}
	n, length, layout := 24, time.Hour, "15:04"
	if page.Month {
		n, length, layout = 30, 24*time.Hour, "2 Jan"
	}
	periods, err := s.Store.History(v.r.Context(), n, length)
	if err != nil {
		return err
	}
	waiting, err := s.Store.Waiting(v.r.Context())
	if err != nil {
		return err
	}
	var sum store.Period
	var times []string
	for _, p := range periods {
		sum.Add(p.Counts)
		sum.Upheld, sum.Overturned = sum.Upheld+p.Upheld, sum.Overturned+p.Overturned
		times = append(times, p.Start.Format(layout))
	}
	page.Figures = []figure{
		{number(sum.Total()), "posts checked"},
		{percentText(sum.Suspect+sum.Machine, sum.Total()), "flagged"},
		{percentText(sum.Missed+sum.Skipped, sum.Total()), "unscored"},
		{percentText(sum.Overturned, sum.Overturned+sum.Upheld), "of decided flags overturned"},
		{number(int(waiting)), "waiting for a verdict"},
	}
	page.Charts = append(timeCharts(periods, times),
		histogram("Scores", "Posts by score. 1 in 200 posts by people reach 0.5.", sum.Scores[:], wire.ScoreEdges[:], "≤%g"),
		histogram("Latency", "Posts by how long the verdict took.", sum.Latency[:], wire.LatencyEdges[:], "≤%g ms"))
	return v.render(http.StatusOK, "trends", page)
}

func timeCharts(periods []store.Period, times []string) []chart {
	count := func(name, class string, of func(store.Period) int) series {
		s := series{Name: name, Class: class}
		for _, p := range periods {
			s.Values = append(s.Values, float64(of(p)))
		}
		return s
	}
	share := func(s series, whole func(store.Period) int) series {
		for i, p := range periods {
			s.Values[i] *= 100 / float64(max(1, whole(p)))
		}
		return s
	}
	total := func(p store.Period) int { return p.Total() }
	return []chart{
		{Title: "Volume", Note: "Posts checked, by their first verdict. Times are in UTC.", Labels: times, Series: []series{
			count("No evidence", "human", func(p store.Period) int { return p.Human }),
			count("Some", "suspect", func(p store.Period) int { return p.Suspect }),
			count("Strong", "machine", func(p store.Period) int { return p.Machine }),
			count("Unscored", "unscored", func(p store.Period) int { return p.Missed + p.Skipped }),
		}},
		{Title: "Unscored", Note: "Public posts that missed their verdict get one later.", Labels: times, Percent: true, Series: []series{
			share(count("Missed", "machine", func(p store.Period) int { return p.Missed }), total),
			share(count("Too short, or other cause", "unscored", func(p store.Period) int { return p.Skipped }), total),
		}},
		{Title: "Overturned", Note: "Of the flags decided as human or machine, those called human.", Labels: times, Percent: true, Series: []series{
			share(count("Overturned", "plain", func(p store.Period) int { return p.Overturned }),
				func(p store.Period) int { return p.Overturned + p.Upheld }),
		}},
	}
}

func histogram(title, note string, bins []int, edges []float64, format string) chart {
	c := chart{Title: title, Note: note, Series: []series{{Name: "posts", Class: "plain"}}}
	for i, n := range bins {
		label := "more"
		if i < len(edges) {
			label = fmt.Sprintf(format, edges[i])
		}
		c.Labels, c.Series[0].Values = append(c.Labels, label), append(c.Series[0].Values, float64(n))
	}
	return c
}

func percentText(part, whole int) string {
	if whole == 0 {
		return "–"
	}
	return chart{Percent: true}.format(100 * float64(part) / float64(whole))
}
