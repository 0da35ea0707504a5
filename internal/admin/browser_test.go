package admin

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/byline-gateway/byline/internal/browsertest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/verdict"
)

func TestInABrowser(t *testing.T) {
	long := strings.Repeat("w", 300)
	r := newRig(t, storetest.Report("OLDER", long, "1", long), storetest.Report("NEWER", "x", "2", "two"))
	server := httptest.NewServer(r)
	defer server.Close()
	b := browsertest.Start(t)
	press := func(keys string) {
		b.Load(chromedp.KeyEvent(keys))
		b.Do(chromedp.WaitReady("footer button"))
		browsertest.Get(b, chromedp.Poll[bool](`document.readyState === "complete"`))
	}
	expect := func(newer, older verdict.Decision) {
		t.Helper()
		if n, o := r.decision("NEWER").Label, r.decision("OLDER").Label; n != newer || o != older {
			t.Fatalf("the decisions are %q and %q, want %q and %q", n, o, newer, older)
		}
	}

	// With the keyboard alone.
	b.Do(chromedp.Navigate(server.URL+root+"login#"+r.secrets[store.Admin]), chromedp.Focus("#token"))
	press(kb.Enter)
	b.Do(chromedp.KeyEvent("mjj")) // With no post in focus, "m" does nothing.
	press("h")
	expect(verdict.Undecided, verdict.DecidedHuman)
	press("z")
	expect(verdict.Undecided, verdict.Undecided)
	press("m")
	expect(verdict.DecidedMachine, verdict.Undecided)
	press("/" + kb.Backspace + "older" + kb.Enter) // Unlike a keyboard, chromedp also types the shortcut.
	if text := b.Text(); !strings.Contains(text, "1 found") {
		t.Errorf("the search shows:\n%s", text)
	}

	// On a small phone, no page scrolls sideways.
	b.Do(chromedp.EmulateViewport(320, 600))
	for _, page := range []string{"", "?show=decided", "posts/OLDER", "trends", "try", "data", "tokens", "login"} {
		b.Do(chromedp.Navigate(server.URL + root + page))
		if over := browsertest.Get(b, chromedp.Evaluate[int]("document.documentElement.scrollWidth - innerWidth")); over > 0 {
			t.Errorf("%q is %d pixels too wide", page, over)
		}
	}
}
