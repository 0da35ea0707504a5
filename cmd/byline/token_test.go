package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/verdict"
)

func TestStoreCommandsWorkWhetherServeRunsOrNot(t *testing.T) {
	live, restored, backup := t.TempDir(), filepath.Join(t.TempDir(), "new"), filepath.Join(t.TempDir(), "backup")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	serving, err := companion.Start(t.Context(), companion.Config{DataDir: live, Scorer: &middlewaretest.Scorer{}, Logger: slog.New(slog.DiscardHandler)})
	check(err)
	defer serving.Close()
	s, err := store.New(serving.Client().Conn())
	check(err)
	_, err = s.Keep(t.Context(), storetest.Report("A", "writer", "1", "some words"))
	check(err)
	check(s.Decide(t.Context(), "A", verdict.DecidedMachine, "admin"))

	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	for _, c := range []struct {
		dir, args string
		code      int
		expect    string
	}{
		{live, "token create admin --role admin", exitFailure, ""},
		{live, "token revoke admin", 0, ""},
		{live, "token create admin --role admin", 0, "byline_"},
		{live, "token create", exitUsage, ""},
		{live, "export --decisions", 0, `"text":"some words","label":"machine"`},
		{live, "export", exitUsage, ""},
		{live, "backup " + backup, 0, "Items written"},
		{live, "erase --author writer --post A", exitUsage, ""},
		{live, "erase --author writer", 0, "Items erased: 2"},
		{live, "export --author writer", 0, `"records": []`},
		{restored, "erase --author writer", exitFailure, ""},
		{restored, "restore " + backup, 0, "Items restored"},
		{restored, "restore " + backup, exitFailure, ""},
		{restored, "export --post A", 0, `"text": "some words"`},
		{restored, "token list", 0, "admin  admin"},
	} {
		os.Stdout, err = os.Create(filepath.Join(t.TempDir(), "out"))
		check(err)
		code := run(t.Context(), append(strings.Fields(c.args), "--data-dir", c.dir))
		check(os.Stdout.Close())
		printed, err := os.ReadFile(os.Stdout.Name())
		if check(err); code != c.code || !strings.Contains(string(printed), c.expect) {
			t.Errorf("%s: exit %d, %s", c.args, code, printed)
		}
	}
}
