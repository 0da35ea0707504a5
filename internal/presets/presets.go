// Package presets holds the configuration files that describe how each platform posts.
package presets

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed *.yaml
var files embed.FS

// Names returns the names of the presets, sorted.
func Names() []string {
	names, _ := fs.Glob(files, "*.yaml") // The only error is a malformed pattern.
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

// Read returns the YAML of a preset.
func Read(name string) ([]byte, error) {
	data, err := files.ReadFile(strings.ToLower(name) + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("there is no preset %q; choose from %s", name, strings.Join(Names(), ", "))
	}
	return data, nil
}
