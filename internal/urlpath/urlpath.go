// Package urlpath matches a request's path against route patterns, under every spelling that some
// server or framework would take for the same route.
package urlpath

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Pattern is a path such as "/t/:id/issues|pulls/*". ":name" matches one segment, "a|b" either
// word, and a final "*" any number of segments.
type Pattern struct {
	segments []segment
	open     bool
}

type segment struct {
	param string
	words []string
}

// Parse reads a pattern.
func Parse(pattern string) (Pattern, error) {
	if !strings.HasPrefix(pattern, "/") || strings.ContainsAny(pattern, "?{} ") {
		return Pattern{}, errors.New(`must be a path such as "/threads/:id/replies", without a host or a query`)
	}
	var p Pattern
	for _, part := range tidy(split(pattern)) {
		name, isParam := strings.CutPrefix(part, ":")
		switch {
		case p.open || part != "*" && strings.Contains(part, "*"):
			return Pattern{}, errors.New(`"*" must be a whole segment, and the last`)
		case part == "*":
			p.open = true
		case part == ":":
			return Pattern{}, errors.New(`":" must be followed by a name`)
		case isParam:
			p.segments = append(p.segments, segment{param: name})
		default:
			p.segments = append(p.segments, segment{words: strings.Split(part, "|")})
		}
	}
	return p, nil
}

// Under returns p below the path prefix, which is itself a pattern.
func (p Pattern) Under(prefix Pattern) Pattern {
	p.segments = slices.Concat(prefix.segments, p.segments)
	return p
}

// Has reports whether p has a ":name" segment.
func (p Pattern) Has(name string) bool { return p.index(name) >= 0 }

func (p Pattern) index(name string) int {
	return slices.IndexFunc(p.segments, func(s segment) bool { return s.param != "" && s.param == name })
}

// Path is a request's path, as each kind of server would split it.
type Path struct{ spellings [][]string }

// Of reads the path of u. routed, unless it is nil, is how the app's own router has split it.
func Of(u *url.URL, routed []string) Path {
	decoded := split(u.Path)
	p := Path{[][]string{decoded}}
	if u.RawPath != "" {
		// Some routers split before they decode, so that "%2F" stays within a segment.
		p.add(split(u.RawPath))
	}
	if strings.ContainsAny(u.Path, `.;\`) {
		p.add(tidy(split(strings.ReplaceAll(u.Path, `\`, "/"))))
	}
	if routed != nil {
		p.add(routed)
	}
	return p
}

func (p *Path) add(segments []string) {
	if !slices.Equal(segments, p.spellings[0]) {
		p.spellings = append(p.spellings, segments)
	}
}

// Plain reports whether all servers agree on the path's segments.
func (p Path) Plain() bool { return len(p.spellings) == 1 }

func split(path string) []string {
	segments := make([]string, 0, strings.Count(path, "/"))
	for part := range strings.SplitSeq(path, "/") {
		if part != "" {
			segments = append(segments, part)
		}
	}
	return segments
}

// tidy resolves dot segments, and drops ";parameters" and PHP's front controller.
func tidy(segments []string) []string {
	out := segments[:0]
	for _, part := range segments {
		part, _, _ = strings.Cut(part, ";")
		switch {
		case part == "..":
			out = out[:max(0, len(out)-1)]
		case part != "" && part != "." && !strings.EqualFold(part, "index.php"):
			out = append(out, part)
		}
	}
	return out
}

// Match is a path that fits a pattern.
type Match struct {
	pattern  Pattern
	segments []string
}

// Match reports whether any spelling of path fits p. Letter case and a final ".format" do not count.
func (p Pattern) Match(path Path) (Match, bool) {
	for _, segments := range path.spellings {
		if p.fits(segments) {
			return Match{p, segments}, true
		}
	}
	return Match{}, false
}

func (p Pattern) fits(segments []string) bool {
	if len(segments) < len(p.segments) || len(segments) > len(p.segments) && !p.open {
		return false
	}
	for i, want := range p.segments {
		got, last := segments[i], i == len(segments)-1
		fits := func(word string) bool {
			if last && len(got) > len(word) && got[len(word)] == '.' {
				return strings.EqualFold(got[:len(word)], word)
			}
			return strings.EqualFold(got, word)
		}
		if want.param == "" && !slices.ContainsFunc(want.words, fits) {
			return false
		}
	}
	return true
}

// Param returns the segment that ":name" matched, or "".
func (m Match) Param(name string) string {
	i := m.pattern.index(name)
	if i < 0 {
		return ""
	}
	if i == len(m.segments)-1 {
		return strings.TrimSuffix(m.segments[i], ".json")
	}
	return m.segments[i]
}
