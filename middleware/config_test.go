package middleware_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/byline-gateway/byline/middleware"
)

func load(t *testing.T, content string) (middleware.Config, error) {
	path := filepath.Join(t.TempDir(), "byline.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return middleware.LoadConfig(path)
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	const file = "fail_closed: true\nbudget: 1s\nroutes:\n  - path: /posts\n    text: [body]\nmessages:\n  appeal: |-\n    Écrivez\n    {code}\n"
	want := middleware.Config{
		FailClosed: true, Budget: time.Second, Messages: middleware.Messages{Appeal: "Écrivez\n{code}"},
		Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	for name, content := range map[string]string{
		"plain":           file,
		"byte-order mark": "\ufeff" + file,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(file, "\n", "\r\n"),
		"title and rules": "# Our forum\n---\n\n" + file + "\n---\n",
		"other spellings": strings.NewReplacer("fail_closed: true", "Fail-Closed: yes", "text: [body]", "TEXT: body").Replace(file),
	} {
		if got, err := load(t, content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, error %v", name, got, err)
		}
	}
}

func TestConfigFaultsAreReportedTogether(t *testing.T) {
	_, err := load(t, `format: 2
preset: wordpres
mode: blok
budget: 200
colour: red
rates: {suspect: 0.5}
trusted_names: ann
messages: {appeal: Write to us.}
routes:
  - path: posts
    text: a, b
    when: {x: "("}
    link: /t/{path.id}
    refusal: {json: "{oops"}
  - path: /ok
    path: /again
    markup: textile
    author: {field.name}
    visibility: {is: secret}
    accepted: {location: x}
`)
	for _, want := range []string{
		"format: ", `preset: there is no preset "wordpres"`, `mode: "blok"`, "budget: line 4: needs a time", "colour: line 5: unknown key",
		"rates: ", "trusted_names: ", "messages.blocked: ", "routes[0].path: ", "routes[0].text: ", "routes[0].when.x: ", "routes[0].link: ",
		"routes[0].refusal: ", "routes[1].path: line 16: already set", "routes[1].text: ", "routes[1].markup: ",
		"routes[1].author: line 18: needs one text", "routes[1].visibility[0].is: ", "routes[1].accepted[0].status: ",
	} {
		if err == nil || !strings.Contains(err.Error(), "\n"+want) {
			t.Errorf("no line starts with %q in:\n%v", want, err)
		}
	}
}

func TestUnreadableConfigNamesItsCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                                        "nothing is guarded",
		"routes:\n\t- path: /posts\n":             "line 2 is indented with a tab",
		"preset: gitea\n---\nmode: block\n":       "more than one YAML document",
		"```yaml\npreset: gitea\n```\n":           "line 1 is a Markdown fence",
		"preset:\u00a0gitea\nmode: block\n":       "line 1 has a no-break space",
		"preset: gitea\nroutes: {name: coment}\n": "the preset's routes (issue, pull, comment,",
		"preset = gitea\n":                        `needs "key: value" lines`,
		"preset: gitea\n# caf\xe9 au lait\n":      "UTF-8",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestRouteChangesThePresets(t *testing.T) {
	config, err := load(t, "preset: WordPress\nmode: Block\nroutes:\n  - {name: comment, mode: off}\n  - {name: rest-post, mode: block}\n")
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, config)
	comment := s.send("POST /wp-comments-post.php", "comment="+machine)
	article := s.send("POST /wp-json/wp/v2/posts", "content="+machine)
	if comment.Code != 201 || article.Code != 400 {
		t.Errorf("a comment gets %d, an article %d", comment.Code, article.Code)
	}
}

func TestDocumentedConfigsLoad(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n((?:preset|routes):.*?)```").FindAllSubmatch(page, -1)
	if len(examples) < 2 {
		t.Fatalf("found %d examples", len(examples))
	}
	for _, example := range examples {
		if _, err := load(t, string(example[1])); err != nil {
			t.Errorf("%s\n%v", example[1], err)
		}
	}
}
