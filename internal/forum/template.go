package forum

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Template is text with placeholders such as {field.topic_id}, or several such alternatives with
// " || " between them. The zero value expands to nothing.
type Template struct{ alternatives []string }

// Values returns the value of the placeholder {source.name}, or "" if it has none.
type Values func(source, name string) string

var placeholder = regexp.MustCompile(`\{(\w+)\.([^{}]+)\}`)

// ParseTemplate reads a template whose placeholders may use these sources.
func ParseTemplate(text string, sources ...string) (Template, error) {
	if text == "" {
		return Template{}, nil
	}
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(sources, match[1]) {
			return Template{}, fmt.Errorf("%s must start with one of: %s", match[0], strings.Join(sources, ", "))
		}
	}
	if strings.ContainsAny(placeholder.ReplaceAllString(text, ""), "{}") {
		return Template{}, fmt.Errorf("%q has a brace that is not part of a placeholder such as {%s.id}", text, sources[0])
	}
	return Template{strings.Split(text, " || ")}, nil
}

// Names returns the names that the template takes from a source.
func (t Template) Names(source string) []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(strings.Join(t.alternatives, ""), -1) {
		if match[1] == source {
			names = append(names, match[2])
		}
	}
	return names
}

// Expand returns the first alternative whose placeholders all have values, or "".
func (t Template) Expand(values Values) string {
	for _, text := range t.alternatives {
		complete := true
		expanded := placeholder.ReplaceAllStringFunc(text, func(match string) string {
			if !complete {
				return ""
			}
			source, name, _ := strings.Cut(match[1:len(match)-1], ".")
			value := values(source, name)
			complete = value != ""
			return value
		})
		if complete {
			return expanded
		}
	}
	return ""
}
