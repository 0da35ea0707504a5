package forum

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Template is text with placeholders such as {field.topic_id}, or several such alternatives with
// " || " between them. The zero value expands to nothing.
type Template struct{ alternatives [][]piece }

// piece is literal text and then, unless source is empty, a placeholder.
type piece struct{ text, source, name string }

// Values returns the value of the placeholder {source.name}, or "" if it has none.
type Values func(source, name string) string

var placeholder = regexp.MustCompile(`\{(\w+)\.([^{}]+)\}`)

// ParseTemplate reads a template whose placeholders may use these sources.
func ParseTemplate(text string, sources ...string) (Template, error) {
	var t Template
	if text == "" {
		return t, nil
	}
	for alternative := range strings.SplitSeq(text, " || ") {
		literals := placeholder.Split(alternative, -1)
		if alternative == "" || strings.ContainsAny(strings.Join(literals, ""), "{}") {
			return Template{}, fmt.Errorf("%q is not text with placeholders such as {%s.id}", alternative, sources[0])
		}
		var pieces []piece
		for i, match := range placeholder.FindAllStringSubmatch(alternative, -1) {
			if !slices.Contains(sources, match[1]) {
				return Template{}, fmt.Errorf("%s must start with one of: %s", match[0], strings.Join(sources, ", "))
			}
			pieces = append(pieces, piece{literals[i], match[1], match[2]})
		}
		t.alternatives = append(t.alternatives, append(pieces, piece{text: literals[len(pieces)]}))
	}
	return t, nil
}

// Names returns the names that the template takes from a source.
func (t Template) Names(source string) []string {
	var names []string
	for _, p := range slices.Concat(t.alternatives...) {
		if p.source == source {
			names = append(names, p.name)
		}
	}
	return names
}

// Expand returns the first alternative whose placeholders all have values, or "".
func (t Template) Expand(values Values) string {
	for _, pieces := range t.alternatives {
		expanded := ""
		for _, p := range pieces {
			if p.source == "" {
				return expanded + p.text
			}
			value := values(p.source, p.name)
			if value == "" {
				break
			}
			expanded += p.text + value
		}
	}
	return ""
}
