// Package browsertest drives headless Chromium in tests.
package browsertest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// stepTimeout bounds one call of a Browser's methods. It is generous, for loaded machines.
const stepTimeout = 2 * time.Minute

// Browser is one tab. Its methods fail the test on any error.
type Browser struct {
	// Context is the tab's, for calling chromedp directly.
	Context context.Context

	tb testing.TB
}

// Start opens a browser with a new profile, which can reach only this machine, until the test
// ends. It runs $CHROMIUM, or else chromium from PATH.
func Start(tb testing.TB) *Browser {
	tb.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		tb.Fatalf("this test needs Chromium: install it (Debian: apt-get install chromium), or set CHROMIUM: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 900),
		chromedp.WSURLReadTimeout(stepTimeout),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root otherwise.
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	tb.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(allocator)
	tb.Cleanup(closeTab)
	// The first call starts the browser, which ends with that call's context.
	if err := chromedp.Do(ctx); err != nil {
		tb.Fatalf("start Chromium: %v", err)
	}
	return &Browser{Context: ctx, tb: tb}
}

// For returns the same tab for a subtest.
func (b *Browser) For(tb testing.TB) *Browser { return &Browser{Context: b.Context, tb: tb} }

// Get returns the result of an action.
func Get[T any](b *Browser, action chromedp.Action[T]) T {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.Context, stepTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	b.check(err)
	return result
}

// Do runs the steps in order.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	Get(b, chromedp.Steps(steps...))
}

// Load runs steps that lead to another page, such as a click on a form's button, waits for that
// page, and returns its HTTP status.
func (b *Browser) Load(steps ...chromedp.Action[chromedp.Void]) int {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.Context, stepTimeout)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, steps...)
	b.check(err)
	return int(response.Status)
}

const pageText = "document.body.innerText"

// Text returns the text that the page shows.
func (b *Browser) Text() string {
	b.tb.Helper()
	return Get(b, chromedp.Evaluate[string](pageText))
}

// WaitText waits until the page shows the text.
func (b *Browser) WaitText(text string) {
	b.tb.Helper()
	Get(b, chromedp.PollFunction[bool]("text => "+pageText+".includes(text)", chromedp.WithPollingArgs(text),
		chromedp.WithPollingInterval(200*time.Millisecond), chromedp.WithPollingTimeout(stepTimeout/2)))
}

// Screenshot writes the whole page to a PNG file.
func (b *Browser) Screenshot(path string) {
	b.tb.Helper()
	b.check(os.WriteFile(path, Get(b, chromedp.FullScreenshot(100)), 0o644))
}

func (b *Browser) check(err error) {
	b.tb.Helper()
	if err == nil {
		return
	}
	ctx, cancel := context.WithTimeout(b.Context, 10*time.Second)
	defer cancel()
	page, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("location.href + '\\n' + "+pageText))
	b.tb.Fatalf("browser: %v\n%s", err, page)
}
