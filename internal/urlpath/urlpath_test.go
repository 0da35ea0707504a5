package urlpath

import (
	"net/url"
	"testing"
)

func TestMatch(t *testing.T) {
	tests := []struct {
		pattern     string
		same, other []string
	}{
		{
			"/t/:id/replies",
			[]string{
				"/t/1/replies", "/T/1/Replies/", "//t//1/replies", "/t/1/%72eplies", "/t%2F1%2Freplies", "/t/a%2Fb/replies",
				"/x/../t/./1/replies", "/x/%2e%2e/t/1/replies", "/t/../replies", "/t;a=b/1/replies;c", `/t\1\replies`,
				"/t/1/replies.json", "/index.php/t/1/replies",
			},
			[]string{"/", "/t/1", "/t/1/replies/2", "/t/1/repliesx", "/x/t/1/replies", "/t.json/1/replies"},
		},
		{"/a|b/*", []string{"/a", "/b/c/d"}, []string{"/c", "/ab"}},
		{"/post.php/*", []string{"/post.php", "/post.php/x"}, []string{"/post", "/postxphp"}},
	}
	for _, test := range tests {
		pattern, err := Parse(test.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for want, targets := range map[bool][]string{true: test.same, false: test.other} {
			for _, target := range targets {
				if _, got := pattern.Match(pathOf(t, target)); got != want {
					t.Errorf("%s against %s: got %t", target, test.pattern, got)
				}
			}
		}
	}
}

func pathOf(t *testing.T, target string) Path {
	u, err := url.ParseRequestURI(target)
	if err != nil {
		t.Fatal(err)
	}
	return Of(u, nil)
}

func TestParam(t *testing.T) {
	pattern, _ := Parse("/:repo/posts/:id")
	base, _ := Parse("/forum/")
	path := pathOf(t, "/forum/a.json/posts/7.json")
	match, _ := pattern.Under(base).Match(path)
	if repo, id := match.Param("repo"), match.Param("id"); repo != "a.json" || id != "7" || !path.Plain() {
		t.Errorf("repo %q, id %q, plain %t", repo, id, path.Plain())
	}
	if pathOf(t, "/a/../b").Plain() {
		t.Error("a path with dot segments is called plain")
	}
}

func TestParseRefuses(t *testing.T) {
	for _, pattern := range []string{"", "posts", "/posts?x=1", "/*/a", "/a*", "/:", "/t/{id}"} {
		if _, err := Parse(pattern); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}
