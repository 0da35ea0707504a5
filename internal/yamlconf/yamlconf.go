// Package yamlconf decodes a YAML file into a struct, and reports all its faults at once, by key.
package yamlconf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Faults collects what is wrong with a configuration.
type Faults []error

// Addf notes a fault in the value of key.
func (f *Faults) Addf(key, format string, args ...any) {
	*f = append(*f, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
}

// Err returns the faults, one a line, or nil.
func (f Faults) Err() error { return errors.Join(f...) }

// Decode fills the struct that target points to from every value that fits, and returns the faults
// of the others. Keys may be in any letter case and have "-" for "_", and one value may stand for
// a list of one. The error is for a file that cannot be read at all.
func Decode(data []byte, target any) (Faults, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, extra yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxError(data, err)
	}
	if err := decoder.Decode(&extra); !errors.Is(err, io.EOF) && (err != nil || extra.Content[0].Tag != "!!null") {
		return nil, errors.New(`the file has more than one YAML document: remove the "---" between them`)
	}
	var faults Faults
	root := document.Content[0]
	faults.check(root, reflect.TypeOf(target).Elem(), "")
	return faults, root.Decode(target)
}

// syntaxError names the likely cause, which the parser's own message does not.
func syntaxError(data []byte, err error) error {
	for i, line := range strings.Split(string(data), "\n") {
		switch line = strings.TrimLeft(line, " "); {
		case strings.HasPrefix(line, "\t"):
			return fmt.Errorf("%w (line %d is indented with a tab; YAML needs spaces)", err, i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("%w (line %d is a Markdown fence; remove it)", err, i+1)
		case strings.Contains(line, ":\u00a0") || strings.HasPrefix(line, "\u00a0"):
			return fmt.Errorf("%w (line %d has a no-break space; YAML needs a plain one)", err, i+1)
		}
	}
	return err
}

// check rewrites node so that it decodes into t. A value that does not fit becomes null.
func (f *Faults) check(node *yaml.Node, t reflect.Type, key string) {
	if node.Kind == yaml.AliasNode || node.Tag == "!!null" {
		return
	}
	switch {
	case t.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			only := *node
			*node = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&only}}
		}
		for i, item := range node.Content {
			f.check(item, t.Elem(), fmt.Sprintf("%s[%d]", key, i))
		}
	case t.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		f.checkStruct(node, t, key)
	case node.Decode(reflect.New(t).Interface()) != nil:
		if key == "" {
			key = "the file"
		}
		f.Addf(key, "line %d: needs %s", node.Line, describe(t))
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
}

func (f *Faults) checkStruct(node *yaml.Node, t reflect.Type, parent string) {
	types := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name := field.Tag.Get("yaml"); name != "" && name != "-" {
			types[name] = field.Type
		}
	}
	var kept []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := strings.ReplaceAll(strings.ToLower(pair[0].Value), "-", "_")
		key := strings.TrimPrefix(parent+"."+name, ".")
		switch {
		case name == "<<":
			kept = append(kept, pair...)
		case types[name] == nil:
			f.Addf(key, "line %d: unknown key; the keys here are %s",
				pair[0].Line, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
		case lines[name] != 0:
			f.Addf(key, "line %d: already set on line %d", pair[0].Line, lines[name])
		default:
			pair[0].Value, lines[name] = name, pair[0].Line
			f.check(pair[1], types[name], key)
			kept = append(kept, pair...)
		}
	}
	node.Content = kept
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return "a time with its unit, such as 200ms"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Int:
		return "a whole number"
	case kind == reflect.Float64:
		return "a number without quotes, such as 0.005"
	case kind == reflect.String:
		return `one text (in quotes, if it starts with "{" or "[" or contains ": ")`
	default:
		return `"key: value" lines`
	}
}
