package train

import (
	"fmt"
	"math"
)

// proportion counts how often something held.
type proportion struct{ yes, all int }

func (p *proportion) add(yes bool) { p.yes, p.all = p.yes+binary(yes), p.all+1 }

func (p proportion) share() float64 { return float64(p.yes) / float64(max(1, p.all)) }

// interval is Wilson's 95% confidence interval, which stays right for shares near 0 and 1.
func (p proportion) interval() (low, high float64) {
	const z = 1.959964
	n, share := float64(p.all), p.share()
	middle := (share + z*z/(2*n)) / (1 + z*z/n)
	half := z / (1 + z*z/n) * math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
	return max(0, middle-half), min(1, middle+half)
}

func (p proportion) String() string {
	if p.all == 0 {
		return "-"
	}
	low, high := p.interval()
	return fmt.Sprintf("%.2f%% (%.2f-%.2f) %d/%d", 100*p.share(), 100*low, 100*high, p.yes, p.all)
}
