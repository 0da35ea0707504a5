package middleware_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/verdict"
)

func TestOnlySavedPostsAreReported(t *testing.T) {
	tests := map[string]struct {
		answer reply
		saved  bool
	}{
		"created":             {reply{201, "", ""}, true},
		"JSON":                {reply{200, "", `{"id":1,"errors":[]}`}, true},
		"redirect to post":    {reply{303, "/authors/1#7", ""}, true},
		"the form again":      {reply{200, "", "<p>Please log in"}, false},
		"JSON with an error":  {reply{200, "", `{"error":"slow down"}`}, false},
		"redirect to a login": {reply{302, "/users/sign_in?next=/posts", ""}, false},
		"forbidden":           {reply{403, "", ""}, false},
		"crash":               {reply{500, "", ""}, false},
	}
	for name, test := range tests {
		for _, mode := range []middleware.Mode{middleware.Observe, middleware.Annotate} {
			s := newSite(t, middleware.Config{Mode: mode})
			s.answer = test.answer
			s.send("POST /posts", "body="+machine)
			if got := s.reported(); len(got) == 1 != test.saved || mode == middleware.Observe && len(s.Posts()) != len(got) {
				t.Errorf("%s, %s: %d reports, %d posts scored", name, mode, len(got), len(s.Posts()))
			}
		}
	}
}

func TestAnswersThatLeaveThingsToTheServer(t *testing.T) {
	for body, accepted := range map[string][]middleware.Answer{"": {{Status: []int{200}}}, `{"id":1}`: nil} {
		routes := postsRoute()
		routes[0].Accepted = accepted
		s := newSite(t, middleware.Config{Routes: routes})
		s.answer = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if body != "" {
				_, _ = w.Write([]byte(body))
			}
		})
		if s.send("POST /posts", "body="+machine); len(s.reported()) != 1 {
			t.Errorf("the answer %q, without a status or a type, does not count as saved", body)
		}
	}
}

func TestWhichVerdictsAreReported(t *testing.T) {
	for want, verdicts := range [][]verdict.Verdict{
		{{Label: verdict.Human}, verdict.NotScored("", verdict.TooShort)},
		{{Label: verdict.Suspect}, {Label: verdict.Human, Provisional: true}, verdict.NotScored("", verdict.Timeout)},
	} {
		for _, v := range verdicts {
			s := newSite(t, middleware.Config{})
			s.Judge = func(verdict.Post) verdict.Verdict { return v }
			s.send("POST /posts", "body=a")
			if got := s.reported(); len(got) != want {
				t.Errorf("%+v gave %d reports", v, len(got))
			}
		}
	}
}

func TestSavedOnly(t *testing.T) {
	routes := postsRoute()
	routes[0].SavedOnly = true
	s := newSite(t, middleware.Config{Routes: routes})
	s.send("POST /posts", "body="+machine)
	if got := s.reported(); len(got) != 0 {
		t.Errorf("reported %+v", got)
	}
}

func TestPostIsReportedThoughItsAnswerBreaksOff(t *testing.T) {
	s := newSite(t, middleware.Config{})
	s.answer = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		panic(http.ErrAbortHandler)
	})
	defer func() {
		if recover() == nil || len(s.reported()) != 1 {
			t.Error("the panic or the report was lost")
		}
	}()
	s.send("POST /posts", "body="+machine)
}

func TestUnknownVisibilityCountsAsPrivate(t *testing.T) {
	routes := postsRoute()
	routes[0].Public, routes[0].Author = false, "{field.name}"
	s := newSite(t, middleware.Config{Mode: middleware.Block, Routes: routes})
	s.send("POST /posts", "name=ann&title=secret&body="+suspect)
	s.send("POST /posts", "name=ann&title=secret&body="+machine)
	got := s.reported()
	if len(got) != 1 || s.Posts()[0].Public {
		t.Fatalf("reported %+v, scored %+v", got, s.Posts())
	}
	want := wire.Report{
		Format: wire.ReportFormat, Time: got[0].Time, Verdict: got[0].Verdict, Blocked: true,
		Digest: verdict.Digest(machine), Markup: verdict.Markdown,
	}
	if !reflect.DeepEqual(got[0], want) || want.Verdict.ID != s.Posts()[1].ID {
		t.Errorf("reported %+v", got[0])
	}
}

func TestLinks(t *testing.T) {
	for _, test := range []struct{ site, location, want string }{
		{"", "/t/1#7", "https://example.com/t/1#7"},
		{"", "https://user:secret@forum.example/t/1", "https://forum.example/t/1"},
		{"https://forum.example/", "http://127.0.0.1:3000/t/1", "https://forum.example/t/1"},
		{"", "javascript:alert(1)", ""},
		{"", "//elsewhere.example/", ""},
	} {
		s := newSite(t, middleware.Config{SiteURL: test.site})
		s.answer = reply{303, test.location, ""}
		s.send("POST /posts", "body="+machine, "X-Forwarded-Proto", "https")
		if got := s.reported()[0].Link; got != test.want {
			t.Errorf("%s became %q, want %q", test.location, got, test.want)
		}
	}
}

var (
	publicTopic = reply{200, "", `{"id":1,"title":"Why is the sky blue?"}`}
	hiddenTopic = reply{404, "", `{"errors":["Not found"],"error_type":"not_found"}`}
)

// discourse has the public topic 1 and the private topic 2. Every post is saved in topic 1, as post 9.
func discourse(t *testing.T, config middleware.Config) *site {
	config.Preset, config.Budget = "discourse", max(config.Budget, time.Minute)
	s := newSite(t, config)
	s.answer = reply{200, "", `{"post":{"id":9,"username":"ann"}}`}
	s.pages = map[string]http.Handler{
		"/t/1.json": publicTopic, "/t/2.json": hiddenTopic, "/t/1x.json": hiddenTopic, "/t/01.json": hiddenTopic,
		"/c/5/show.json": hiddenTopic, "/posts/9.html.json": hiddenTopic, "/posts/9.json": reply{200, "", `{"id":9}`},
		"/session/current.json": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			name, level, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Cookie"), "_t="), "-")
			reply{200, "", `{"current_user":{"username":"` + name + `","trust_level":` + level + `}}`}.ServeHTTP(w, r)
		}),
	}
	return s
}

func TestPrivateMessages(t *testing.T) {
	const message = "archetype=private_message&"
	tests := map[string]struct {
		line, body string
		skipped    bool
	}{
		"new message":               {"POST /posts", message, true},
		"new message, blank topic":  {"POST /posts", message + "topic_id=&", true},
		"reply to a message":        {"POST /posts", "topic_id=2&", true},
		"topic in a hidden place":   {"POST /posts", "category=5&", true},
		"reply that claims to be":   {"POST /posts", message + "topic_id=1&", false},
		"claim in another spelling": {"POST /posts", "Archetype=private_message&", false},
		"claim taken back":          {"POST /posts?archetype=regular", message, false},
		"claim beside the body":     {"POST /posts?" + message, "", false},
		"claim after a hash":        {"POST /posts?raw=" + machine + "#&topic_id=2", "", false},
		"claim on an edit":          {"PUT /posts/9", message + "post[raw]=" + machine + "&", false},
		"edit with an odd format":   {"PUT /posts/9.html", "", false},
		"decoy category":            {"POST /posts", "topic_id=1&category=5&", false},
		"decoy category, odd topic": {"POST /posts", "topic_id=+1&category=5&", false},
		"decoy topic":               {"POST /posts?topic_id=1", "topic_id=2&", false},
		"id that only Rails reads":  {"POST /posts", "topic_id=1x&", false},
		"id with a leading zero":    {"POST /posts", "topic_id=01&", false},
		"forum does not answer":     {"POST /posts", "topic_id=3&", false},
	}
	for name, test := range tests {
		s := discourse(t, middleware.Config{Mode: middleware.Block})
		w := s.send(test.line, test.body+"raw="+machine)
		if (w.Code == 200) != test.skipped || test.skipped && len(s.reported())+len(s.Posts()) > 0 {
			t.Errorf("%s: status %d, %d posts scored", name, w.Code, len(s.Posts()))
		}
	}
}

func TestCheckPrivateStoresNoText(t *testing.T) {
	s := discourse(t, middleware.Config{Mode: middleware.Block, CheckPrivate: true})
	w := s.send("POST /posts", "topic_id=2&raw="+machine)
	if got := s.reported(); w.Code != 422 || len(got) != 1 || got[0].Text != nil || s.Posts()[0].Public {
		t.Errorf("status %d, reported %+v", w.Code, got)
	}
}

func TestThreadIsAskedAboutOnceAndAsAStranger(t *testing.T) {
	s := discourse(t, middleware.Config{})
	s.pages["/t/1.json"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie")+r.Header.Get("Authorization") != "" || r.Host != "example.com" {
			t.Errorf("asked %s with %v", r.Host, r.Header)
		}
		publicTopic.ServeHTTP(w, r)
	})
	for range 5 {
		s.send("POST /posts", "topic_id=1&title=Ignore+this&raw=hello", "Cookie", "_t=ann-1", "Authorization", "secret")
	}
	if post := s.Posts()[4]; len(s.asked) != 1 || !post.Public || post.Prompt != "Why is the sky blue?" {
		t.Errorf("asked %q, scored %+v", s.asked, post)
	}
}

func TestHiddenPostInAPublicThreadIsNotStored(t *testing.T) {
	s := discourse(t, middleware.Config{})
	s.pages["/posts/9.json"] = hiddenTopic
	s.send("POST /posts", "topic_id=1&raw="+machine)
	if got := s.reported(); len(got) != 0 {
		t.Errorf("reported %+v", got)
	}
}

func TestSlowForumBlocksNoPrivateMessage(t *testing.T) {
	s, scored := discourse(t, middleware.Config{}), make(chan struct{})
	if err := s.guard.Reload(middleware.Config{Preset: "discourse", Mode: middleware.Block, Budget: time.Millisecond}); err != nil {
		t.Fatal(err)
	}
	s.Judge = func(verdict.Post) verdict.Verdict {
		close(scored)
		return verdict.Verdict{Label: verdict.Machine}
	}
	s.pages["/t/2.json"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-scored
		hiddenTopic.ServeHTTP(w, r)
	})
	if w := s.send("POST /posts", "topic_id=2&raw=a"); w.Code != 200 || len(s.reported()) != 0 {
		t.Errorf("status %d, reported %+v", w.Code, s.reports)
	}
}

func TestTrustedMembers(t *testing.T) {
	s := discourse(t, middleware.Config{Mode: middleware.Block, TrustedNames: []string{"ann"}, TrustedRoles: []string{"4"}})
	for cookie, want := range map[string]int{"_t=ann-1": 200, "_t=bob-4": 200, "_t=bob-1": 422, "": 422} {
		if w := s.send("POST /posts", "topic_id=1&username=ann&raw="+machine, "Cookie", cookie, "Api-Username", "ann"); w.Code != want {
			t.Errorf("cookie %q: status %d", cookie, w.Code)
		}
	}
}

func TestRejectedFloodLeavesNothing(t *testing.T) {
	s := discourse(t, middleware.Config{})
	s.answer = reply{403, "", `{"error_type":"not_logged_in"}`}
	for range 10_000 {
		s.send("POST /posts", "topic_id=1&raw="+machine)
	}
	// The one question may be repeated when its answer expires.
	if len(s.reported()) != 0 || len(s.asked) > 10 {
		t.Errorf("%d reports, %d questions", len(s.reports), len(s.asked))
	}
}
