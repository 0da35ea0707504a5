package admin

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/verdict"
)

func TestScore(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		body   string
		status int
		expect string
	}{
		{`{"id":"a","text":"byline-test-machine"}`, 200, `{"id":"a","label":"machine"`},
		{`{"text":""}`, 200, `{"id":"","label":`},
		{` []`, 200, `[]`},
		{``, 400, `error`},
		{`null`, 400, `is missing`},
		{`{"text":1}`, 400, `text`},
		{`[{"text":"a"},{}]`, 400, `text 2: \"text\" is missing`},
		{`[{"text":"a"}`, 400, `error`},
		{`[{"text":"a"}] x`, 400, `not valid JSON`},
		{`{"text":"a","markup":"rst"}`, 400, `must be one of`},
		{`{"text":"a","rates":{"suspect":0.5}}`, 400, `rates must`},
		{`[` + strings.Repeat(`{"text":"a"},`, maxTexts) + `{"text":"a"}]`, 400, `1000 texts at most`},
		{strings.Repeat(" ", maxBody+1), 413, `8 MiB`},
	} {
		if got := r.call(store.Service, "POST /v1/score", c.body); got.Code != c.status || !strings.Contains(got.Body.String(), c.expect) {
			t.Errorf("%.60s: %d %s", c.body, got.Code, got.Body)
		}
	}

	pair := `{"id":"h","text":"plain"},{"id":"s","text":"byline-test-suspect"}`
	got := r.call(store.Service, "POST /v1/score", "["+strings.Repeat(pair+",", 49)+pair+"]")
	var verdicts []verdict.Verdict
	if err := json.Unmarshal(got.Body.Bytes(), &verdicts); err != nil || got.Code != http.StatusOK || len(verdicts) != 100 {
		t.Fatalf("%d %s", got.Code, got.Body)
	}
	for i, v := range verdicts {
		if want := []string{"h human", "s suspect"}[i%2]; v.ID+" "+string(v.Label) != want {
			t.Errorf("verdict %d is %+v", i, v)
		}
	}
	if slices.ContainsFunc(r.scorer.Posts(), func(p verdict.Post) bool { return p.Public }) {
		t.Error("a text could have gone to an LLM")
	}
}

func TestOpenAPINamesEveryField(t *testing.T) {
	var api struct {
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	must(t, yaml.Unmarshal(newRig(t).call(store.Service, "GET /v1/openapi.yaml", "").Body.Bytes(), &api))
	for schema, goType := range map[string]reflect.Type{"Text": reflect.TypeFor[text](), "Verdict": reflect.TypeFor[verdict.Verdict]()} {
		var fields []string
		for field := range goType.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			fields = append(fields, name)
		}
		slices.Sort(fields)
		if described := slices.Sorted(maps.Keys(api.Components.Schemas[schema].Properties)); !slices.Equal(described, fields) {
			t.Errorf("%s has %s, but the file says %s", schema, fields, described)
		}
	}
}
