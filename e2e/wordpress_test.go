//go:build forums

package e2e

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/byline-gateway/byline/e2e/rig"
	"github.com/byline-gateway/byline/internal/browsertest"
)

// The site is served by nginx with the shipped configuration.
func TestWordPressBehindNginx(t *testing.T) {
	human, machine := posts(t)
	front, listen := rig.Address(t), rig.Address(t)
	site := "http://" + front
	wp := rig.StartWordPress(t, site)
	g := startGateway(t, listen, wp.URL, "preset: wordpress\nmode: block")
	rig.StartNginx(t, front, listen, strings.TrimPrefix(wp.URL, "http://"))
	admin := basic(rig.AdminName, wp.PHP(`echo WP_Application_Passwords::create_new_application_password(1, ['name' => 'test'])[0];`))
	rest := site + "/?rest_route=/wp/v2"
	b := browsertest.Start(t)
	comment := func(t *testing.T, text string) (status int, page string) {
		b := b.For(t)
		b.Do(chromedp.Navigate(site+"/?p=1"), fill("#comment", text), chromedp.SetValue(css("#author"), "Ann"), chromedp.SetValue(css("#email"), "ann@example.com"))
		return b.Load(chromedp.Click(css("#submit"))), b.Text()
	}
	const formType = "application/x-www-form-urlencoded"
	form := func(fields string) []byte { return []byte(fields + "&comment=" + url.QueryEscape(machine[0])) }

	t.Run("a human post is saved", func(t *testing.T) {
		if status, page := comment(t, human[0]); status != http.StatusOK || !strings.Contains(page, opening(human[0])) {
			t.Errorf("status %d:\n%s", status, page)
		}
	})
	t.Run("a machine post is blocked", func(t *testing.T) {
		status, page := comment(t, machine[0])
		draft := browsertest.Get(b.For(t), chromedp.Value(css("#draft")))
		if status != http.StatusUnprocessableEntity || !blockMessage.MatchString(page) || strings.TrimSpace(draft) != machine[0] {
			t.Errorf("status %d:\n%s", status, page)
		}
	})
	t.Run("an edit is checked", func(t *testing.T) {
		for text, want := range map[string]int{machine[0]: http.StatusBadRequest, human[1]: http.StatusOK} {
			if status, body := callJSON(t, "PUT", rest+"/comments/2", map[string]any{"content": text}, admin...); status != want {
				t.Errorf("got %d %s, want %d", status, body, want)
			}
		}
		if _, body := call(t, "GET", rest+"/comments", nil); strings.Contains(body, opening(machine[0])) || !strings.Contains(body, opening(human[1])) {
			t.Errorf("the comments are %s", body)
		}
	})
	t.Run("a private article is left alone", func(t *testing.T) {
		id := wp.PHP(`echo wp_insert_post(['post_title' => 'Staff', 'post_status' => 'private', 'comment_status' => 'open']);`)
		// The answer to a stranger is WordPress's own empty page.
		if status, body := call(t, "POST", site+"/wp-comments-post.php", form("comment_post_ID="+id), "Content-Type", formType); status != http.StatusOK {
			t.Errorf("got %d %s", status, body)
		}
	})
	t.Run("an attachment arrives whole", func(t *testing.T) {
		var body bytes.Buffer
		parts := multipart.NewWriter(&body)
		file, err := parts.CreateFormFile("file", "data.zip")
		must(t, err)
		_, _ = file.Write(attachment())
		must(t, parts.Close())
		status, answer := call(t, "POST", rest+"/media", body.Bytes(), append(admin, "Content-Type", parts.FormDataContentType())...)
		if status != http.StatusCreated {
			t.Fatalf("got %d %s", status, answer)
		}
		if _, got := call(t, "GET", gjson.Get(answer, "source_url").Str, nil); got != string(attachment()) {
			t.Errorf("the attachment has changed, and has %d bytes", len(got))
		}
	})
	t.Run("a trusted member is known by their session", func(t *testing.T) {
		g.reload(t, "preset: wordpress\nmode: block\ntrusted_names: "+rig.AdminName, "reloaded")
		// The member goes by the moderator's name.
		cookies := strings.Fields(wp.PHP(`$member = wp_insert_user(['user_login' => 'member', 'user_pass' => wp_generate_password(), 'display_name' => 'moderator']);
			foreach ([1, $member] as $id) echo LOGGED_IN_COOKIE, '=', rawurlencode(wp_generate_auth_cookie($id, time() + 3600, 'logged_in')), ' ';`))
		for cookie, want := range map[string]int{cookies[0]: http.StatusFound, cookies[1]: http.StatusUnprocessableEntity} {
			if status, body := call(t, "POST", site+"/wp-comments-post.php", form("comment_post_ID=1&author=moderator"), "Content-Type", formType, "Cookie", cookie); status != want {
				t.Errorf("got %d, want %d: %s", status, want, body)
			}
		}
	})
	t.Run("only a saved post is reported, with its link and author", func(t *testing.T) {
		g.reload(t, "preset: wordpress", "reloaded")
		if status, _ := call(t, "POST", site+"/wp-comments-post.php", form("comment_post_ID=1&author=Nobody"), "Content-Type", formType); status != http.StatusOK {
			t.Errorf("a comment without an e-mail address gets %d", status)
		}
		comment(t, machine[1])
		report, b := g.saved(t), b.For(t)
		if report.Author != "Ann" || !strings.HasPrefix(report.Link, site) {
			t.Fatalf("reported %q by %q", report.Link, report.Author)
		}
		b.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(report.Link))
		if got := browsertest.Get(b, chromedp.Text(css(":target"))); !strings.Contains(got, opening(machine[1])) {
			t.Errorf("the link leads to %q", got)
		}
	})
	t.Run("posting goes on when Byline is killed", func(t *testing.T) {
		g.Kill()
		if status, page := comment(t, human[2]); status != http.StatusOK || strings.Count(page, opening(human[2])) != 1 {
			t.Errorf("status %d:\n%s", status, page)
		}
	})
}
