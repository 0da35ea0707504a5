//go:build forums

package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/byline-gateway/byline/e2e/rig"
	"github.com/byline-gateway/byline/internal/browsertest"
)

func basic(name, password string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))}
}

func TestGitea(t *testing.T) {
	human, machine := posts(t)
	listen := rig.Address(t)
	g := startGateway(t, listen, rig.StartGitea(t, "http://"+listen), "preset: gitea\nmode: block\ntrusted_names: "+rig.AdminName)
	member, admin := basic(rig.MemberName, rig.Password), basic(rig.AdminName, rig.Password)
	for name, private := range map[string]bool{"app": false, "secret": true} {
		if status, body := callJSON(t, "POST", g.URL+"/api/v1/user/repos", map[string]any{"name": name, "private": private}, member...); status != http.StatusCreated {
			t.Fatalf("make a repository: %d %s", status, body)
		}
	}
	api, issue := g.URL+"/api/v1/repos/member/app/issues", g.URL+"/member/app/issues/1"
	stored := func(path, field string) string {
		_, body := call(t, "GET", api+path, nil)
		return strings.TrimSpace(gjson.Get(body, field).String())
	}
	b := browsertest.Start(t)
	// Gitea would ask before it lets a page with a draft go.
	_, err := chromedp.Call(b.Context, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: "addEventListener('beforeunload', event => event.stopImmediatePropagation(), true)",
	})
	must(t, err)
	b.Do(chromedp.Navigate(g.URL+"/user/login"), chromedp.SetValue(css("#user_name"), rig.MemberName), chromedp.SetValue(css("#password"), rig.Password))
	b.Load(chromedp.Submit(css("#user_name")))

	const commentBox, editBox = "#comment-form textarea[name=content]", ".edit-content-zone textarea"
	// openEditor opens the editor of the last post on the page.
	openEditor := func(b *browsertest.Browser) {
		browsertest.Get(b, chromedp.Evaluate[bool]("[...document.querySelectorAll('.edit-content')].at(-1).click(), true"))
		b.Do(chromedp.WaitVisible(css(editBox)))
	}
	edit := func(b *browsertest.Browser, text string) {
		b.Do(chromedp.Navigate(issue))
		openEditor(b)
		b.Do(fill(editBox, text), chromedp.Click(css(".edit-content-zone .primary.button")))
	}
	wantBlocked := func(t *testing.T, b *browsertest.Browser, box css, draft string) {
		b.WaitText("reference code")
		if text := b.Text(); !blockMessage.MatchString(text) {
			t.Errorf("the message is missing:\n%s", text)
		}
		if got := browsertest.Get(b, chromedp.Value(box)); strings.TrimSpace(got) != draft {
			t.Errorf("the draft is now %q", got)
		}
	}

	t.Run("a human post is saved, and its attachment arrives whole", func(t *testing.T) {
		b, file := b.For(t), filepath.Join(t.TempDir(), "data.zip")
		must(t, os.WriteFile(file, attachment(), 0o600))
		b.Do(chromedp.Navigate(g.URL+"/member/app/issues/new"), fill("#issue_title", "A question"), fill("textarea[name=content]", human[0]),
			chromedp.SetUploadFiles(css("input.dz-hidden-input"), []string{file}), chromedp.WaitReady(css(".dropzone input[name=files]")))
		b.Load(chromedp.Click(css("#new-issue button.primary")))
		b.WaitText(opening(human[0]))
		if _, got := call(t, "GET", stored("/1", "assets.0.browser_download_url"), nil); got != string(attachment()) {
			t.Errorf("the attachment has changed, and has %d bytes", len(got))
		}
	})
	t.Run("a machine post is blocked", func(t *testing.T) {
		b := b.For(t)
		b.Do(chromedp.Navigate(issue), fill(commentBox, machine[0]), chromedp.Click(css("#comment-button")))
		wantBlocked(t, b, commentBox, machine[0])
		if got := stored("/1", "comments"); got != "0" {
			t.Errorf("the issue has %s comments", got)
		}
	})
	t.Run("an edit is checked", func(t *testing.T) {
		b := b.For(t)
		edit(b, machine[0])
		b.WaitText("reference code")
		openEditor(b) // Gitea has closed it, but kept its text.
		wantBlocked(t, b, editBox, machine[0])
		if stored("/1", "body") != human[0] {
			t.Error("the blocked edit was saved")
		}
		edit(b, human[1])
		rig.Eventually(t, "the human edit", func() bool { return stored("/1", "body") == human[1] })
	})
	t.Run("the API", func(t *testing.T) {
		post := map[string]any{"title": "Hello", "body": machine[0]}
		status, body := callJSON(t, "POST", api+"/1/comments", post, member...)
		if status != http.StatusUnprocessableEntity || !blockMessage.MatchString(gjson.Get(body, "message").Str) {
			t.Errorf("a member gets %d %s", status, body)
		}
		if status, body := callJSON(t, "POST", api+"/1/comments", post, admin...); status != http.StatusCreated {
			t.Errorf("a trusted member gets %d %s", status, body)
		}
		if status, body := callJSON(t, "POST", g.URL+"/api/v1/repos/member/secret/issues", post, member...); status != http.StatusCreated {
			t.Errorf("a private repository gets %d %s", status, body)
		}
	})
	t.Run("after a reload, a saved post is reported with its link and author", func(t *testing.T) {
		b := b.For(t)
		g.reload(t, "preset: gitea\nmode: blok", "keeping the old configuration")
		g.reload(t, "preset: gitea", "reloaded")
		b.Do(chromedp.Navigate(issue), fill(commentBox, machine[0]), chromedp.Click(css("#comment-button")))
		first := g.saved(t)
		if want := stored("/1/comments", "@reverse.0.html_url"); first.Link != want || first.Author != rig.MemberName {
			t.Errorf("reported %q by %q, want %q", first.Link, first.Author, want)
		}
		b.Do(chromedp.WaitReady(chromedp.ID(strings.SplitN(first.Link, "#", 2)[1])))
		edit(b, machine[1])
		if second := g.saved(t); second.Post != first.Post || second.Link != first.Link {
			t.Errorf("the post %q at %q was edited as %q at %q", first.Post, first.Link, second.Post, second.Link)
		}
	})
}
