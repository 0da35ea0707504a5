package train

import (
	"fmt"

	"github.com/byline-gateway/byline/internal/wilson"
)

// proportion counts how often something held.
type proportion struct{ yes, all int }

func (p *proportion) add(yes bool) { p.yes, p.all = p.yes+binary(yes), p.all+1 }

func (p proportion) share() float64 { return float64(p.yes) / float64(max(1, p.all)) }

func (p proportion) String() string {
	if p.all == 0 {
		return "-"
	}
	low, high := wilson.Interval(p.yes, p.all)
	return fmt.Sprintf("%.2f%% (%.2f-%.2f) %d/%d", 100*p.share(), 100*low, 100*high, p.yes, p.all)
}
