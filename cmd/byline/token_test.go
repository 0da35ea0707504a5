package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/embedded"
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

	link := filepath.Join(t.TempDir(), "link")
	check(os.Symlink(backup, link))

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
		{live, "backup -", 0, `{"end":true}`},
		{live, "backup " + link, exitFailure, ""},
		{live, "erase --author writer --post A", exitUsage, ""},
		{live, "erase --author writer", 0, "Items erased: 2"},
		{live, "export --author writer", 0, `"records": []`},
		{restored, "erase --author writer", exitFailure, ""},
		{restored, "restore " + backup, 0, "Items restored"},
		{restored, "restore " + backup, exitFailure, ""},
		{restored, "export --post A", 0, `"text": "some words"`},
		{restored, "token list", 0, "admin  admin"},
	} {
		code, printed := runCommand(t, append(strings.Fields(c.args), "--data-dir", c.dir)...)
		if code != c.code || !strings.Contains(printed, c.expect) {
			t.Errorf("%s: exit %d, %s", c.args, code, printed)
		}
	}
}

func TestRootLeavesNoFilesInAnotherUsersFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can write in another user's data folder")
	}
	dir := t.TempDir()
	serving, err := companion.Start(t.Context(), companion.Config{DataDir: dir, Scorer: &middlewaretest.Scorer{}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer serving.Close()
	if err := os.Chown(filepath.Join(dir, embedded.StoreDir), 10001, 10001); err != nil {
		t.Fatal(err)
	}
	if code, _ := runCommand(t, "token", "list", "--data-dir", dir); code != 0 {
		t.Errorf("through the owner's server: exit code %d", code)
	}
	serving.Close()
	if code, _ := runCommand(t, "token", "list", "--data-dir", dir); code != exitFailure {
		t.Errorf("with that server stopped: exit code %d", code)
	}
}
