package dataset

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

var (
	// dayLayouts can be read in only one way.
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006",
		"January 2, 2006", "Mon, 2 Jan 2006",
	}
	monthFirstLayouts = []string{"1/2/2006", "1-2-2006", "1/2/06"}
	dayFirstLayouts   = []string{"2/1/2006", "2-1-2006", "2/1/06"}
	clockLayouts      = []string{
		" 15:04:05", "", "T15:04:05Z07:00", " 15:04:05 UTC", " 15:04:05Z07", " 15:04:05Z07:00", " 15:04:05 Z0700",
		" 15:04:05 GMT", "T15:04:05", "T15:04:05Z0700", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM",
	}
)

// parseDate reads a time in UTC, unless it has an offset. Databases' ways to say "none" give zero.
// Where day and month could be either way round it gives the later date, so that no post passes for older
// than it is.
func parseDate(value string) (time.Time, error) {
	if value == "" || value == "NULL" || value == `\N` || strings.HasPrefix(value, "0000-00-00") {
		return time.Time{}, nil
	}
	// Nine digits keep years, 20240102 and spreadsheets' day counts from passing for 1970.
	switch n, err := strconv.ParseFloat(value, 64); {
	case err == nil && 1e8 <= n && n < 1e10:
		return time.Unix(int64(n), 0).UTC(), nil
	case err == nil && 1e11 <= n && n < 1e13:
		return time.UnixMilli(int64(n)).UTC(), nil
	}
	if t, ok := parseAny(dayLayouts, value); ok {
		return t, nil
	}
	monthFirst, isMonthFirst := parseAny(monthFirstLayouts, value)
	dayFirst, isDayFirst := parseAny(dayFirstLayouts, value)
	switch {
	case isMonthFirst && !monthFirst.Before(dayFirst):
		return monthFirst, nil
	case isDayFirst:
		return dayFirst, nil
	}
	return time.Time{}, fmt.Errorf("has the date %.40q: write it as YYYY-MM-DD, with HH:MM:SS if you like", value)
}

func parseAny(days []string, value string) (time.Time, bool) {
	for _, day := range days {
		for _, clock := range clockLayouts {
			if t, err := time.Parse(day+clock, value); err == nil {
				return t.UTC(), true
			}
		}
	}
	return time.Time{}, false
}
