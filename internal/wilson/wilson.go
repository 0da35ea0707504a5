// Package wilson gives confidence intervals for shares.
package wilson

import "math"

// Z is the number of standard errors on each side of a 95% interval.
const Z = 1.959964

// Interval is Wilson's 95% interval for hits in trials, which stays right for shares near 0 and 1.
func Interval(hits, trials int) (low, high float64) {
	k, n := float64(hits), float64(trials)
	centre, spread := k+Z*Z/2, Z*math.Sqrt(k*(n-k)/n+Z*Z/4)
	return max(0, centre-spread) / (n + Z*Z), min(1, (centre+spread)/(n+Z*Z))
}
