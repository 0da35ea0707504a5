//go:build forums

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/byline-gateway/byline/e2e/rig"
	"github.com/byline-gateway/byline/internal/browsertest"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/verdict"
)

const webhookSecret = "MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE="

func TestReviewWithWordPress(t *testing.T) {
	human, machine := posts(t)
	listen := rig.Address(t)
	site := "http://" + listen
	wp := rig.StartWordPress(t, site)
	plugin, err := os.ReadFile(filepath.Join(rig.Root(t), "deploy", "wordpress", "byline.php"))
	must(t, err)
	wp.MustUse("byline.php", string(plugin))
	wp.MustUse("secret.php", "<?php define('BYLINE_WEBHOOK_SECRET', '"+webhookSecret+"');")
	hook := site + "/?rest_route=/byline/v1/events"
	t.Setenv("BYLINE_WEBHOOK_URL", hook)
	t.Setenv("BYLINE_WEBHOOK_SECRET", webhookSecret)
	g := startGateway(t, listen, wp.URL, "preset: wordpress")

	b := browsertest.Start(t)
	b.Do(chromedp.Navigate(g.AdminURL), chromedp.SetValue("#token", regexp.MustCompile(`byline_\w+\.\w+`).FindString(g.Log())))
	b.Load(chromedp.Click("button.primary"))
	comment := func(b *browsertest.Browser, author, text string) (status int, page string) {
		b.Do(chromedp.Navigate(site+"/?p=1"), fill("#comment", text), chromedp.SetValue("#author", author), chromedp.SetValue("#email", "a@example.com"))
		return b.Load(chromedp.Click("#submit")), b.Text()
	}
	search := func(t *testing.T, words string) *browsertest.Browser {
		b := b.For(t)
		rig.Eventually(t, "the record", func() bool {
			b.Do(chromedp.Navigate(g.AdminURL + "/byline/?q=" + url.QueryEscape(words)))
			return strings.Contains(b.Text(), "1 found")
		})
		return b
	}
	awaitStatus := func(t *testing.T, author, want string) {
		t.Helper()
		rig.Eventually(t, author+"'s comment to be "+want, func() bool {
			return want == wp.PHP(`echo wp_get_comment_status($wpdb->get_var("SELECT comment_ID FROM wp_comments WHERE comment_author = '`+author+`'"));`)
		})
	}

	t.Run("a flagged comment is held, and appears with a working link", func(t *testing.T) {
		comment(b.For(t), "plain-author", human[0])
		awaitStatus(t, "plain-author", "approved")
		if _, page := comment(b.For(t), "flagged-author", machine[0]); !strings.Contains(page, "awaiting moderation") {
			t.Errorf("the poster sees:\n%s", page)
		}
		b := search(t, "flagged-author")
		link := browsertest.Get(b, chromedp.Evaluate[string](`document.querySelector("a.source").href`))
		b.Load(chromedp.Click("button[value=human]"))
		awaitStatus(t, "flagged-author", "approved")
		b.Do(chromedp.Navigate(link))
		if shown := browsertest.Get(b, chromedp.Evaluate[string](`document.querySelector(":target").innerText`)); !strings.Contains(shown, opening(machine[0])) {
			t.Errorf("%s leads to %q", link, shown)
		}
	})
	t.Run("an undo holds it again, but an unsigned event does nothing", func(t *testing.T) {
		search(t, "flagged-author").Load(chromedp.Click("button[value=undo]"))
		awaitStatus(t, "flagged-author", "unapproved")
		now := strconv.FormatInt(time.Now().Unix(), 10)
		if status, body := callJSON(t, "POST", hook, nil, "Webhook-Timestamp", now, "Webhook-Signature", "v1,AAAA"); status != http.StatusUnauthorized {
			t.Errorf("got %d %s", status, body)
		}
	})
	t.Run("a blocked poster's code is overturned, and the text goes through", func(t *testing.T) {
		g.reload(t, "preset: wordpress\nmode: block", "reloaded")
		status, page := comment(b.For(t), "blocked-author", machine[1])
		words := strings.Fields(blockMessage.FindString(page))
		if status != http.StatusUnprocessableEntity || words == nil {
			t.Fatalf("status %d:\n%s", status, page)
		}
		b := search(t, strings.ToLower(words[len(words)-1]))
		b.Load(chromedp.Click("button[value=human]"))
		if status, page := comment(b, "blocked-author", machine[1]); status != http.StatusOK {
			t.Fatalf("status %d:\n%s", status, page)
		}
		awaitStatus(t, "blocked-author", "approved")
	})
	t.Run("an erased author leaves no trace", func(t *testing.T) {
		traces := func() []string {
			return append(storetest.Traces(t, g.DataDir, "flagged-author"), storetest.Traces(t, g.DataDir, machine[0][:80])...)
		}
		if traces() == nil {
			t.Fatal("there is nothing to erase")
		}
		b := b.For(t)
		b.Do(chromedp.Navigate(g.AdminURL+"/byline/data"), chromedp.SetValue("input[name=value]", "flagged-author"))
		b.Load(chromedp.Click("button.primary"))
		b.Load(chromedp.Click("button.danger"))
		b.Do(chromedp.Navigate(g.AdminURL + "/byline/?q=flagged-author"))
		if !strings.Contains(b.Text(), "0 found") || traces() != nil || strings.Contains(g.Log(), "flagged-author") {
			t.Errorf("files: %s\n%s", traces(), b.Text())
		}
	})
	t.Run("records survive kill -9", func(t *testing.T) {
		g.Kill()
		out, err := exec.Command(rig.Binary(t), "export", "--decisions", "--data-dir", g.DataDir).CombinedOutput()
		if err != nil || strings.Count(string(out), "\n") != 1 || !strings.Contains(string(out), opening(machine[1])) {
			t.Errorf("%v: %s", err, out)
		}
	})
	t.Run("a late verdict holds a comment that went through", func(t *testing.T) {
		nats := natstest.Start(t).ClientURL()
		rig.StartByline(t, listen, wp.URL, "--preset", "wordpress", "--nats", nats)
		comment(b.For(t), "late-author", machine[0]+" Thanks.")
		awaitStatus(t, "late-author", "approved")
		runScorer(t, nats)
		awaitStatus(t, "late-author", "unapproved")
	})
}

func runScorer(t *testing.T, natsURL string) {
	scorer := exec.Command(rig.Binary(t), "scorer", "--nats", natsURL, "--admin", rig.Address(t))
	must(t, scorer.Start())
	t.Cleanup(func() {
		_ = scorer.Process.Kill()
		_ = scorer.Wait()
	})
}

func TestReviewAfterAMinuteWithoutScorers(t *testing.T) {
	human, machine := posts(t)
	var mu sync.Mutex
	labels := map[string]verdict.Label{}
	forum := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event verdict.Event
		if r.URL.Path == "/hook" && json.NewDecoder(r.Body).Decode(&event) == nil {
			mu.Lock()
			defer mu.Unlock()
			labels[event.Post] = event.Verdict.Label
		}
		w.WriteHeader(http.StatusCreated)
	}))
	defer forum.Close()
	config := filepath.Join(t.TempDir(), "byline.yaml")
	must(t, os.WriteFile(config, []byte(`routes: [{path: /posts, text: body, public: true, post: "{field.n}"}]`), 0o600))
	nats, listen := natstest.Start(t).ClientURL(), rig.Address(t)
	serve := func() *rig.Byline {
		return rig.StartByline(t, listen, forum.URL, "--config", config, "--nats", nats, "--webhook-url", forum.URL+"/hook", "--webhook-secret", webhookSecret)
	}

	const accepted = 120
	gateway := serve()
	for n := range accepted {
		if n == accepted/2 {
			gateway.Kill()
			gateway = serve()
		}
		text := []string{human[0], machine[0]}[n%2]
		if status, body := callJSON(t, "POST", gateway.URL+"/posts", map[string]any{"n": strconv.Itoa(n), "body": text}); status != http.StatusCreated {
			t.Fatalf("post %d got %d %s", n, status, body)
		}
		time.Sleep(time.Minute / accepted)
	}
	runScorer(t, nats)
	rig.Eventually(t, "every verdict", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(labels) == accepted
	})
	mu.Lock()
	defer mu.Unlock()
	for n := range accepted {
		if got, want := labels[strconv.Itoa(n)], []verdict.Label{verdict.Human, verdict.Machine}[n%2]; got != want {
			t.Errorf("post %d is %s, want %s", n, got, want)
		}
	}
}
