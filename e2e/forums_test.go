//go:build forums

// Package e2e checks `byline serve` in front of real forums. Run it with `make forums`.
package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/e2e/rig"
	"github.com/byline-gateway/byline/internal/embedded"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

var blockMessage = regexp.MustCompile(`automatic check.*reference code [A-Z2-7]{5}-[A-Z2-7]{5}`)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// posts returns texts that the shipped model calls human, and texts that it calls machine.
func posts(t *testing.T) (human, machine []string) {
	return rig.Labelled(t, testtext.Human(t), verdict.Human, 3), rig.Labelled(t, testtext.Machine(t), verdict.Machine, 2)
}

// opening is a piece of a post that no forum's typography changes.
func opening(post string) string {
	return regexp.MustCompile(`[A-Za-z]+( [A-Za-z]+){5}`).FindString(post)
}

type css = chromedp.CSS

// fill types a whole post at once.
func fill(selector css, text string) chromedp.Action[chromedp.Void] {
	return chromedp.Steps(chromedp.WaitVisible(selector), chromedp.SetValue(selector, text), chromedp.SendKeys(selector, " "))
}

// attachment is larger than all that the gateway keeps in memory.
func attachment() []byte {
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// call sends a request without following redirects, with headers as name, value, name, value.
func call(t *testing.T, method, url string, body []byte, headers ...string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(data)
}

// callJSON is call with a JSON object.
func callJSON(t *testing.T, method, url string, object map[string]any, headers ...string) (status int, answer string) {
	t.Helper()
	body, err := json.Marshal(object)
	must(t, err)
	return call(t, method, url, body, append(headers, "Content-Type", "application/json")...)
}

// gateway is `byline serve` with a configuration file that a test can change.
type gateway struct {
	*rig.Byline
	config  string
	reports *nats.Subscription
}

func startGateway(t *testing.T, listen, upstream, config string) *gateway {
	g := &gateway{config: filepath.Join(t.TempDir(), "byline.yaml")}
	must(t, os.WriteFile(g.config, []byte(config), 0o600))
	g.Byline = rig.StartByline(t, listen, upstream, "--config", g.config)
	conn, err := embedded.Dial(g.DataDir)
	must(t, err)
	t.Cleanup(conn.Close)
	g.reports, err = conn.SubscribeSync(wire.ReportSubject)
	must(t, err)
	must(t, conn.Flush())
	return g
}

// reload changes the configuration, and waits for the gateway to log the words.
func (g *gateway) reload(t *testing.T, config, words string) {
	before := strings.Count(g.Log(), words)
	must(t, os.WriteFile(g.config, []byte(config), 0o600))
	g.Signal(syscall.SIGHUP)
	rig.Eventually(t, "the reload", func() bool { return strings.Count(g.Log(), words) > before })
}

// saved returns the next report of a post that the forum saved.
func (g *gateway) saved(t *testing.T) wire.Report {
	t.Helper()
	for {
		message, err := g.reports.NextMsg(time.Minute)
		must(t, err)
		var report wire.Report
		must(t, json.Unmarshal(message.Data, &report))
		if !report.Blocked {
			return report
		}
	}
}
