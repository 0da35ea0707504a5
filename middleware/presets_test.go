package middleware_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/byline-gateway/byline/middleware"
)

// A posting is a request of a platform's own client, with TEXT for the post, and the platform's answers.
type posting struct {
	preset, line, body string
	saved              reply
	// page is what a stranger asks for, and shown its body.
	page, shown string
	// want is the post's key, link and author.
	want string
}

const phpBBTopic = `<h2 class="topic-title"><a href="./viewtopic.php?t=3">Why?</a></h2>`

var postings = []posting{
	{"discourse", "POST /posts.json", `{"raw":"TEXT","title":"Why?","category":4}`, reply{200, "", `{"id":9,"username":"ann"}`},
		"/posts/9.json", `{"id":9}`, "post-9 /p/9 ann"},
	{"discourse", "POST /posts", "raw=TEXT&category=4", reply{200, "", `{"action":"enqueued","success":true}`},
		"/c/4/show.json", `{"category":{"id":4}}`, " /review "},
	{"discourse", "POST /posts/9", "_method=put&post%5Braw%5D=TEXT", reply{200, "", `{"post":{"id":9,"username":"ann"}}`},
		"/posts/9.json", `{"id":9}`, "post-9 /p/9 ann"},

	{"wordpress", "POST /wp-comments-post.php", "comment=TEXT&author=ann&comment_post_ID=1", reply{302, "/hello/?unapproved=7&moderation-hash=x#comment-7", ""},
		"/?rest_route=/wp/v2/comments&post=1&per_page=1&_fields=id", `[]`, "comment-7 /?p=1#comment-7 ann"},
	{"wordpress", "PUT /wp-json/wp/v2/comments/7", `{"content":{"raw":"TEXT"}}`, reply{200, "", `{"id":7,"post":1,"author_name":"ann","link":"/?p=1#comment-7"}`},
		"/?rest_route=/wp/v2/comments&post=1&per_page=1&_fields=id", `[{"id":7}]`, "comment-7 /?p=1#comment-7 ann"},
	{"wordpress", "POST /hello/", "rest.route=/WP/v2/comments/&content=TEXT&post=1", reply{201, "", `{"id":7,"post":1,"author_name":"ann","link":"/?p=1#comment-7"}`},
		"/?rest_route=/wp/v2/comments&post=1&per_page=1&_fields=id", `[]`, "comment-7 /?p=1#comment-7 ann"},

	{"phpbb", "POST /posting.php?mode=post&f=2", "subject=Why&message=TEXT&post=Submit&username=ann", reply{302, "/viewtopic.php?f=2&t=3&sid=secret", ""},
		"/viewtopic.php?t=3", phpBBTopic, "topic-3 /viewtopic.php?t=3 ann"},
	{"phpbb", "POST /posting.php?mode=reply&t=3", "message=TEXT&post=Submit", reply{200, "", `<meta http-equiv="refresh" content="10; url=./viewforum.php?f=2" />`},
		"/viewtopic.php?t=3", phpBBTopic, " /mcp.php?i=queue "},
	{"phpbb", "POST /posting.php?mode=edit&p=8", "message=TEXT&post=Submit", reply{302, "/viewtopic.php?p=8#p8", ""},
		"/viewtopic.php?p=8", phpBBTopic, "post-8 /viewtopic.php?p=8#p8 "},

	{"flarum", "POST /api/discussions", `{"data":{"attributes":{"title":"Why?","content":"TEXT"}}}`,
		reply{201, "", `{"data":{"id":"3","relationships":{"posts":{"data":[{"id":"8"}]}}},"included":[{"type":"posts"},{"type":"users","attributes":{"username":"ann"}}]}`},
		"/api/discussions/3", `{"data":{"id":"3"}}`, "post-8 /d/3 ann"},
	{"flarum", "POST /api/posts", `{"data":{"attributes":{"content":"TEXT"},"relationships":{"discussion":{"data":{"id":"3"}}}}}`,
		reply{201, "", `{"data":{"id":"8","attributes":{"number":2},"relationships":{"discussion":{"data":{"id":"3"}}}}}`},
		"/api/discussions/3", `{"data":{"id":"3"}}`, "post-8 /d/3/2 "},
	{"flarum", "POST /api/posts/8?_method=PATCH", `{"data":{"attributes":{"content":"TEXT"}}}`,
		reply{200, "", `{"data":{"id":"8","attributes":{"number":2},"relationships":{"discussion":{"data":{"id":"3"}}}}}`},
		"/api/posts/8", `{"data":{"id":"8"}}`, "post-8 /d/3/2 "},

	{"nodebb", "POST /api/v3/topics", `{"cid":2,"title":"Why?","content":"TEXT"}`, reply{200, "", `{"response":{"tid":3,"mainPid":8,"user":{"username":"ann"}}}`},
		"/api/v3/topics/3", `{"response":{"tid":3}}`, "post-8 /post/8 ann"},
	{"nodebb", "POST /api/v3/topics/3", `{"content":"TEXT"}`, reply{200, "", `{"response":{"pid":9,"user":{"username":"ann"}}}`},
		"/api/v3/topics/3", `{"response":{"tid":3}}`, "post-9 /post/9 ann"},
	{"nodebb", "PUT /api/v3/posts/9", `{"content":"TEXT"}`, reply{200, "", `{"response":{}}`},
		"/api/v3/posts/9", `{"response":{"pid":9}}`, "post-9 /post/9 "},
	{"nodebb", "POST /compose", "tid=3&content=TEXT", reply{302, "/post/9", ""},
		"/api/v3/topics/3", `{"response":{"tid":3}}`, "post-9 /post/9 "},

	{"lemmy", "POST /api/v3/post", `{"name":"Why?","body":"TEXT","community_id":2}`, reply{200, "", `{"post_view":{"post":{"id":3},"creator":{"name":"ann"}}}`},
		"/api/v3/post?id=3", `{"post_view":{}}`, "post-3 /post/3 ann"},
	{"lemmy", "PUT /api/v4/post", `{"post_id":3,"body":"TEXT"}`, reply{200, "", `{"post_view":{"post":{"id":3},"creator":{"name":"ann"}}}`},
		"/api/v4/post?id=3", `{"post_view":{}}`, "post-3 /post/3 ann"},
	{"lemmy", "POST /api/v4/comment", `{"post_id":3,"content":"TEXT"}`, reply{200, "", `{"comment_view":{"comment":{"id":8},"creator":{"name":"ann"}}}`},
		"/api/v4/post?id=3", `{"post_view":{}}`, "comment-8 /comment/8 ann"},
	{"lemmy", "PUT /api/v3/comment", `{"comment_id":8,"content":"TEXT"}`, reply{200, "", `{"comment_view":{"comment":{"id":8},"creator":{"name":"ann"}}}`},
		"/api/v3/comment?id=8", `{"comment_view":{}}`, "comment-8 /comment/8 ann"},

	{"mastodon", "POST /api/v1/statuses?status=TEXT", "", reply{200, "", `{"id":"8","uri":"u8","url":"/@ann/8","account":{"username":"ann"}}`},
		"/api/v1/statuses/8", `{"id":"8"}`, "u8 /@ann/8 ann"},
	{"mastodon", "PUT /api/v1/statuses/8", `{"status":"TEXT","visibility":"direct"}`, reply{200, "", `{"id":"8","uri":"u8","url":"/@ann/8","account":{"username":"ann"}}`},
		"/api/v1/statuses/8", `{"id":"8"}`, "u8 /@ann/8 ann"},

	{"gitea", "POST /Ann/app/issues/new", "title=Why&content=TEXT", reply{200, "", `{"redirect":"/ann/app/issues/3"}`},
		"/Ann/app", "<html>", "ann/app#3 /ann/app/issues/3 "},
	{"gitea", "POST /ann/app/compare/main...fix", "title=Why&content=TEXT", reply{200, "", `{"redirect":"/ann/app/pulls/4"}`},
		"/ann/app", "<html>", "ann/app#4 /ann/app/pulls/4 "},
	{"gitea", "POST /ann/app/pulls/4/comments", "content=TEXT", reply{200, "", `{"redirect":"/ann/app/pulls/4#issuecomment-8"}`},
		"/ann/app", "<html>", "comment-8 /ann/app/pulls/4#issuecomment-8 "},
	{"gitea", "POST /ann/app/issues/3/content", "content=TEXT", reply{200, "", `{"content":"<p>"}`},
		"/ann/app", "<html>", "ann/app#3 /ann/app/issues/3 "},
	{"gitea", "POST /ann/app/comments/8", "content=TEXT", reply{200, "", `{"content":"<p>"}`},
		"/ann/app", "<html>", "comment-8 /ann/app/issues "},
	{"gitea", "PATCH /api/v1/repos/ann/app/issues/3", `{"body":"TEXT"}`, reply{201, "", `{"id":70,"number":3,"html_url":"/ann/app/issues/3","user":{"login":"ann"}}`},
		"/api/v1/repos/ann/app", "{}", "ann/app#3 /ann/app/issues/3 ann"},
	{"gitea", "PATCH /api/v1/repos/ann/app/issues/comments/8", `{"body":"TEXT"}`, reply{200, "", `{"id":8,"html_url":"/ann/app/issues/3#issuecomment-8","user":{"login":"ann"}}`},
		"/api/v1/repos/ann/app", "{}", "comment-8 /ann/app/issues/3#issuecomment-8 ann"},
}

func (p posting) send(t *testing.T, config middleware.Config, answer reply) (*site, int, string) {
	config.Preset, config.Budget = p.preset, time.Minute
	s := newSite(t, config)
	s.answer, s.pages = answer, map[string]http.Handler{config.BasePath + p.page: reply{200, "", p.shown}}
	line := strings.Replace(strings.Replace(p.line, "TEXT", machine, 1), " ", " "+config.BasePath, 1)
	w := s.send(line, strings.Replace(p.body, "TEXT", machine, 1))
	return s, w.Code, w.Body.String()
}

func TestPresets(t *testing.T) {
	for _, preset := range middleware.Presets() {
		if !slices.ContainsFunc(postings, func(p posting) bool { return p.preset == preset }) {
			t.Errorf("%s has no test", preset)
		}
	}
	for _, p := range postings {
		t.Run(p.preset+" "+p.line, func(t *testing.T) {
			s, _, _ := p.send(t, middleware.Config{}, p.saved)
			reports := s.reported()
			if len(reports) != 1 {
				t.Fatalf("%d reports; asked for %q", len(reports), s.asked)
			}
			r := reports[0]
			if got := r.Post + " " + strings.TrimPrefix(r.Link, "http://example.com") + " " + r.Author; got != p.want || string(r.Text) != machine {
				t.Errorf("reported %q with text %q, want %q", got, r.Text, p.want)
			}

			if s, _, _ := p.send(t, middleware.Config{BasePath: "/forum"}, p.saved); len(s.reported()) != 1 {
				t.Errorf("not reported below a base path; asked for %q", s.asked)
			}
			if s, _, _ := p.send(t, middleware.Config{}, reply{302, "/login", ""}); len(s.reported()) != 0 {
				t.Error("a redirect to the login counts as saved")
			}
			s, status, body := p.send(t, middleware.Config{Mode: middleware.Block}, p.saved)
			if status < 400 || len(s.arrivals) > 0 || !strings.Contains(body, s.Posts()[0].ID) ||
				!json.Valid([]byte(body)) && !strings.Contains(body, machine+"</textarea>") {
				t.Errorf("blocked with %d %s", status, body)
			}
		})
	}
}

func TestPresetsLeaveAlone(t *testing.T) {
	for _, p := range []posting{
		{preset: "phpbb", line: "POST /posting.php?mode=reply&t=3", body: "message=TEXT&preview=Preview"},
		{preset: "phpbb", line: "POST /ucp.php?i=pm&mode=compose", body: "message=TEXT&post=Submit"},
		{preset: "mastodon", line: "POST /api/v1/statuses", body: `{"status":"TEXT","visibility":"direct"}`},
		{preset: "lemmy", line: "POST /api/v3/private_message", body: `{"content":"TEXT"}`},
		{preset: "wordpress", line: "POST /wp-json/wp/v2/posts", body: `{"content":"TEXT"}`},
		{preset: "wordpress", line: "POST /wp-json/wp/v2/media", body: "{" + strings.Repeat("\xff", 3<<20)},
		{preset: "gitea", line: "POST /api/v1/repos/ann/app/issues/3/assets", body: "{\xff"},
	} {
		if s, status, _ := p.send(t, middleware.Config{Mode: middleware.Block}, reply{status: 200}); status != 200 || len(s.Posts()) > 0 {
			t.Errorf("%s %s: status %d, %d posts scored", p.preset, p.line, status, len(s.Posts()))
		}
	}
}

func TestWordPressRouteCannotBeHidden(t *testing.T) {
	const form, multipart = "application/x-www-form-urlencoded", "multipart/form-data; boundary=XX"
	part := func(name, value string) string {
		return "--XX\r\nContent-Disposition: form-data; name=" + name + "\r\n\r\n" + value + "\r\n"
	}
	padding := strings.Repeat("a", 3<<20)
	fields := "rest%5froute=/wp/v2/comments&content=" + machine
	parts, end := part("rest_route", "/wp/v2/comments")+part("content", machine), "--XX--\r\n"
	for name, test := range map[string]struct {
		query, contentType, body string
		status                   int
	}{
		"before padding":       {"", form, fields + "&x=" + padding, 400},
		"after padding":        {"", form, "x=" + padding + "&" + fields, 400},
		"after a file":         {"", multipart, part("f; filename=f", padding) + parts + end, 400},
		"after a large part":   {"", multipart, part("x", padding) + parts + end, 400},
		"in a broken body":     {"", multipart + "; x=y", parts + end, 400},
		"in a large, odd body": {"", multipart + "; x=y", part("f; filename=f", padding) + parts + end, 400},
		"before a hash":        {"?rest_route=/wp/v2/comments#x", form, "content=" + machine, 400},

		"a large form":        {"", form, "x=" + padding + "&content=rest_route", 201},
		"a large part":        {"", multipart, part("content", padding) + end, 201},
		"a file that says it": {"", multipart, part("f; filename=f", padding+" rest_route") + end, 201},
		"a raw upload":        {"", "application/zip", padding + "&" + fields, 201},
	} {
		s := newSite(t, middleware.Config{Preset: "wordpress", Mode: middleware.Block})
		w := s.send("POST /hello/"+test.query, test.body, "Content-Type", test.contentType)
		if w.Code != test.status || w.Code == 201 && s.arrivals[0].body != test.body {
			t.Errorf("%s: status %d, or the body changed", name, w.Code)
		}
	}
}

func TestWordPressRefusesAHugeCommentUnread(t *testing.T) {
	s := newSite(t, middleware.Config{Preset: "wordpress", Mode: middleware.Block})
	r, w := request("POST /wp-comments-post.php", "comment="+strings.Repeat("a", 4<<20)), httptest.NewRecorder()
	s.ServeHTTP(w, r)
	if left, _ := io.Copy(io.Discard, r.Body); w.Code != http.StatusRequestEntityTooLarge || left < 1<<20 {
		t.Errorf("status %d, with %d bytes left", w.Code, left)
	}
}

func TestWordPressRejectsWithAPage(t *testing.T) {
	p := postings[slices.IndexFunc(postings, func(p posting) bool { return p.preset == "wordpress" })]
	if s, _, _ := p.send(t, middleware.Config{}, reply{200, "", "Please fill the required fields."}); len(s.reported()) != 0 {
		t.Error("the rejected comment was reported")
	}
}

func TestFlarumGetsPercentSignsEscaped(t *testing.T) {
	p := postings[slices.IndexFunc(postings, func(p posting) bool { return p.preset == "flarum" })]
	config := middleware.Config{Mode: middleware.Block, Messages: middleware.Messages{Blocked: "Not 100% sure."}}
	if _, status, body := p.send(t, config, p.saved); status != 422 || !strings.Contains(body, `"detail":"Not 100%25 sure.`) {
		t.Errorf("blocked with %d %s", status, body)
	}
}
