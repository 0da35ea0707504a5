package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// Summary is the figures of a [Result], for people and for JSON. Shares are of all posts sent.
type Summary struct {
	Sent             int                    `json:"sent"`
	SentPerSecond    float64                `json:"sent_per_second"`
	ScoredPerSecond  float64                `json:"scored_per_second"`
	P50              float64                `json:"p50_ms"`
	P99              float64                `json:"p99_ms"`
	P999             float64                `json:"p99_9_ms"`
	ScreenedShare    float64                `json:"screened_share"`
	ProvisionalShare float64                `json:"provisional_share"`
	UnscoredShare    float64                `json:"unscored_share"`
	Unscored         map[verdict.Reason]int `json:"unscored,omitempty"`
}

// Summary works out the figures.
func (r Result) Summary() Summary {
	ms := func(share float64) float64 { return float64(r.Latency(share)) / float64(time.Millisecond) }
	return Summary{
		Sent:             r.Sent,
		SentPerSecond:    float64(r.Sent) / r.Elapsed.Seconds(),
		ScoredPerSecond:  r.Throughput(),
		P50:              ms(0.5),
		P99:              ms(0.99),
		P999:             ms(0.999),
		ScreenedShare:    r.Share(r.Screened),
		ProvisionalShare: r.Share(r.Provisional),
		UnscoredShare:    r.Share(r.Sent - r.Scored),
		Unscored:         r.Unscored,
	}
}

// Heading names the columns of [Summary.String].
const Heading = "    sent    sent/s  scored/s   p50 ms   p99 ms  p99.9 ms  screened  provisional  unscored"

// String is a row of a table.
func (s Summary) String() string {
	var row strings.Builder
	fmt.Fprintf(&row, "%8d  %8.1f  %8.1f  %7.2f  %7.2f  %8.2f  %7.1f%%  %10.2f%%  %7.2f%%",
		s.Sent, s.SentPerSecond, s.ScoredPerSecond, s.P50, s.P99, s.P999,
		100*s.ScreenedShare, 100*s.ProvisionalShare, 100*s.UnscoredShare)
	for _, reason := range slices.Sorted(maps.Keys(s.Unscored)) {
		fmt.Fprintf(&row, "  %s %d", reason, s.Unscored[reason])
	}
	return row.String()
}
