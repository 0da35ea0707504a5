package main

import (
	"context"
	"fmt"
	"go/build"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/middleware"
)

func TestImportsOnlyWhatOperatorsCan(t *testing.T) {
	self, err := build.ImportDir(".", 0)
	if err != nil || strings.Contains(strings.Join(self.Imports, " "), "/internal/") {
		t.Errorf("%v, %v", self.Imports, err)
	}
}

func TestAFlagGoesToTheReviewPageAndADecisionComesBack(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		out.CloseWithError(run(ctx, "127.0.0.1:0", middleware.Annotate, companion.Config{Admin: "127.0.0.1:0"}, out))
	}()
	defer func() { stop(); printed.Close(); <-done }()
	var forum, signIn string
	if _, err := fmt.Fscanf(printed, "Forum: %s\nReview page: %s\nStop with Ctrl-C.\n", &forum, &signIn); err != nil {
		t.Fatal(err)
	}
	admin, token, _ := strings.Cut(signIn, "/byline/login#")

	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	page := func(response *http.Response, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", response.Status, body)
		}
		return string(body)
	}
	get := func(address string) string { return page(browser.Get(address)) } //nolint:bodyclose // page closes it.
	post := func(address string, form url.Values) string {
		return page(browser.PostForm(address, form)) //nolint:bodyclose // page closes it.
	}

	thread := forum + "/threads/3"
	text := strings.Join(testtext.Machine(t)[:3], "\n\n") + " <i>"
	if saved := post(thread+"/replies", url.Values{"name": {"tester"}, "body": {text}}); !strings.Contains(saved, "&lt;i&gt;") || strings.Contains(saved, "badge") {
		t.Errorf("a member sees:\n%s", saved)
	}
	natstest.Eventually(t, "the passages are marked", func() bool { return strings.Contains(get(thread+"?view=moderator"), "<mark>") })

	post(admin+"/byline/login", url.Values{"token": {token}})
	var found string
	natstest.Eventually(t, "the record links to the post", func() bool {
		found = get(admin + "/byline/?q=tester")
		return strings.Contains(found, thread+"#post-4")
	})
	form := regexp.MustCompile(`action="(/byline/posts/.*?)".*?name="csrf" value="(.*?)"`).FindStringSubmatch(found)
	post(admin+form[1], url.Values{"csrf": {form[2]}, "decision": {"human"}})
	natstest.Eventually(t, "the forum hears of the decision", func() bool {
		return strings.Contains(get(thread+"?view=moderator"), "Cleared by a moderator")
	})
}
