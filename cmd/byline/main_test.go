package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// runCommand returns the exit code, and what was printed on standard output.
func runCommand(t *testing.T, args ...string) (code int, printed string) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	code = run(t.Context(), args)
	content, err := os.ReadFile(out.Name())
	if err != nil {
		t.Fatal(err)
	}
	return code, string(content)
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, c := range commands {
		if _, examples, _ := strings.Cut(c.command.Help(), "Example"); !strings.Contains(examples, "byline "+c.name) {
			t.Errorf("the help of %s has no example of it", c.name)
		}
	}
}

// The systemd unit does not restart after this code.
func TestFaultySettingsAreUsageErrors(t *testing.T) {
	for _, c := range []struct {
		flag string
		code int
	}{
		{"--mode=block", 0},
		{"--mode=blok", exitUsage},
		{"--preset=discours", exitUsage},
		{"--upstream=forum", exitUsage},
		{"--config=" + writeFile(t, "byline.yaml", "mod: block"), exitUsage},
	} {
		if code, _ := runCommand(t, "serve", "--check", "--preset=discourse", c.flag); code != c.code {
			t.Errorf("%s: exit code %d, want %d", c.flag, code, c.code)
		}
	}
}
