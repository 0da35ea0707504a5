package store_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/verdict"
)

func TestBackupAndRestore(t *testing.T) {
	from, to, ctx := storetest.Open(t, natstest.Start(t)), storetest.Open(t, natstest.Start(t)), t.Context()
	keep(t, from, report("GONE", "erased", "0", "zero"), report("A", "x", "1", "bad \xff byte"), blocked(report("B", "x", "", "two")))
	_, err := from.Erase(ctx, store.Subject{Author: "erased"})
	must(t, err)
	must(t, from.Decide(ctx, "B", verdict.DecidedHuman, "mod"))
	_, err = from.Defer(ctx, report("W", "x", "3", "three"))
	must(t, err)
	secret, err := from.FirstToken(ctx)
	must(t, err)
	var backup bytes.Buffer
	_, err = from.Backup(ctx, &backup)
	must(t, err)

	whole := backup.String()
	for damaged, want := range map[string]string{
		"": "not a Byline backup",
		strings.TrimSuffix(whole, `{"end":true}`+"\n"):                      "cut short",
		strings.Replace(whole, `"byline_backup":1`, `"byline_backup":2`, 1): "upgrade Byline",
		strings.Replace(whole, "byline.blocked", "$JS.API.INFO", 1):         "unknown subject",
	} {
		if n, err := to.Restore(ctx, strings.NewReader(damaged)); n != 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("restored %d with %v, want %q", n, err, want)
		}
	}

	_, err = to.Restore(ctx, strings.NewReader(whole))
	must(t, err)
	expectList(t, to, open, "A×1")
	expectHeld(t, to, store.Subject{Author: "x"}, "3 records, 1 waiting, 0 events")
	record, _, err := to.Get(ctx, "A")
	must(t, err)
	if _, err := to.Authenticate(ctx, secret); err != nil || !appealed(t, to, "two") || string(record.Text) != "bad \xff byte" {
		t.Errorf("after the restore: token %v, text %q", err, record.Text)
	}
	if _, err := to.Restore(ctx, strings.NewReader(whole)); err == nil {
		t.Error("a restore went over records")
	}
}
