package payload

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/byline-gateway/byline/verdict"
)

const (
	formType      = "application/x-www-form-urlencoded"
	jsonType      = "application/json"
	multipartType = "multipart/form-data; boundary=XX"
)

var textNames = []Name{NewName("text"), NewName("post[raw]")}

// sent is a request as a client sends it.
type sent struct{ query, contentType, encoding, body string }

func (s sent) request() *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(s.body))
	r.URL.RawQuery = s.query
	if s.contentType != "" {
		r.Header["Content-Type"] = strings.Split(s.contentType, "\n")
	}
	if s.encoding != "" {
		r.Header.Set("Content-Encoding", s.encoding)
	}
	return r
}

func form(body string) sent     { return sent{contentType: formType, body: body} }
func jsonBody(body string) sent { return sent{contentType: jsonType, body: body} }

// parts joins parts, each given from its disposition's parameters on.
func parts(each ...string) sent {
	var body strings.Builder
	for _, part := range each {
		body.WriteString("--XX\r\nContent-Disposition: form-data; " + part + "\r\n")
	}
	return sent{contentType: multipartType, body: body.String() + "--XX--\r\n"}
}

func compressed[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var out strings.Builder
	w := open(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func rawDeflate(w io.Writer) *flate.Writer {
	writer, _ := flate.NewWriter(w, flate.DefaultCompression)
	return writer
}

func TestReadings(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(`{"text":"wide"}`)
	gzipped := compressed(gzip.NewWriter, "text=zipped")
	nested := func(depth int) string {
		return `{"text":"a","x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	tests := map[string]struct {
		sent    sent
		want    []string
		problem verdict.Reason
	}{
		"form":                    {form("a=1&text=one+two%21"), []string{"one two!"}, ""},
		"empty text":              {form("text="), []string{""}, ""},
		"NUL and invalid UTF-8":   {form("text=a%00%FF"), []string{"a\x00\xff"}, ""},
		"malformed escape":        {form("text=100%+sure%2"), []string{"100% sure%2"}, ""},
		"escaped name":            {form("%74ext=a"), []string{"a"}, ""},
		"name in other case":      {form("TEXT=a"), []string{"a"}, ""},
		"name as PHP reads it":    {form("+text%00x=a"), []string{"a"}, ""},
		"longer name":             {form("text_version=3&context=a"), nil, ""},
		"nested name":             {form("post%5Braw%5D=a"), []string{"a"}, ""},
		"repeated field":          {form("text=a&text=b"), []string{"a", "b", "a\nb"}, ""},
		"list":                    {form("text[0]=a&text[]=b"), []string{"a", "b", "a\nb"}, ""},
		"semicolon":               {form("x=1;text=a"), []string{"a"}, ""},
		"query and body":          {sent{"text=a", formType, "", "text=b"}, []string{"a", "b", "a\nb"}, ""},
		"hash in the query":       {sent{query: "text=a#b"}, []string{"a#b", "a"}, ""},
		"XML":                     {sent{"", "application/xml", "", "<p><text>a</text></p>"}, nil, verdict.Unreadable},
		"charset":                 {sent{"", formType + "; charset=ISO-8859-1", "", "text=caf%E9"}, []string{"café", "caf\xe9"}, ""},
		"unknown charset":         {sent{"", formType + "; charset=utf-7", "", "text=a"}, []string{"a"}, verdict.Unreadable},
		"no type, form":           {sent{body: "text=a"}, []string{"a"}, ""},
		"no type, JSON":           {sent{body: `{"text":"a"}`}, []string{"a"}, ""},
		"JSON called a form":      {form(`{"text":"a"}`), []string{"a"}, ""},
		"JSON called multipart":   {sent{"", "multipart/x; boundary=json", "", `{"text":"a"}`}, []string{"a"}, verdict.Unreadable},
		"form called JSON":        {jsonBody("text=a"), []string{"a"}, verdict.Unreadable},
		"both at once":            {form(`{"text":"a","x":"&text=b&"}`), []string{"b", "a", "b\na"}, ""},
		"two types":               {sent{"", "text/plain\n" + jsonType, "", `{"post":{"raw":"a"}}`}, []string{"a", "a\na"}, ""},
		"JSON that quotes a form": {jsonBody(`{"text":"a&text=b"}`), []string{"a&text=b"}, ""},
		"JSON escapes":            {jsonBody(`{"\u0074ext":"a\n\ud83d\ude00"}`), []string{"a\n😀"}, ""},
		"JSON repeated key":       {jsonBody(`{"text":"a","Text":"b","text":null}`), []string{"a", "b", "a\nb"}, ""},
		"JSON folded key":         {jsonBody(`{"poſt":{"RAW":"a"}}`), []string{"a"}, ""},
		"JSON other level":        {jsonBody(`{"x":{"text":"a"}}`), nil, ""},
		"JSON byte-order mark":    {jsonBody("\ufeff" + `{"text":"a"}`), []string{"a"}, ""},
		"JSON in UTF-16":          {sent{"", jsonType + "; charset=utf-16", "", utf16}, []string{"wide"}, ""},
		"JSON with more after it": {jsonBody(`{"text":"a"} x`), []string{"a"}, verdict.Unreadable},
		"JSON with a comment":     {jsonBody(`/**/{"text":"a"}`), nil, verdict.Unreadable},
		"JSON 64 deep":            {jsonBody(nested(64)), []string{"a"}, ""},
		"JSON 65 deep":            {jsonBody(nested(65)), []string{"a"}, verdict.TooLarge},
		"gzip":                    {sent{"", formType, "GZIP", gzipped}, []string{"zipped"}, ""},
		"gzip cut short":          {sent{"", formType, "gzip", gzipped[:len(gzipped)-4]}, []string{"zipped"}, verdict.Unreadable},
		"gzip in name only":       {sent{"", formType, "gzip", "text=a"}, []string{"a"}, ""},
		"gzip bomb":               {sent{"", formType, "gzip", compressed(gzip.NewWriter, strings.Repeat("a", 2*maxBody))}, nil, verdict.TooLarge},
		"deflate":                 {sent{"", jsonType, "deflate", compressed(zlib.NewWriter, `{"text":"a"}`)}, []string{"a"}, ""},
		"deflate without frame":   {sent{"", jsonType, "deflate", compressed(rawDeflate, `{"text":"a"}`)}, []string{"a"}, ""},
		"deflate in name only":    {sent{"", formType, "deflate", "body=x&text=a"}, []string{"a"}, ""},
		"two encodings":           {sent{"", formType, "gzip, deflate", compressed(zlib.NewWriter, gzipped)}, []string{"zipped"}, ""},
		"unknown encoding":        {sent{"", formType, "br", "\x0b\x02"}, nil, verdict.Unreadable},
		"body too large":          {form("text=" + strings.Repeat("a", maxBody)), nil, verdict.TooLarge},
		"60,000 fields":           {form(strings.Repeat("x=1&", 60_000) + "text=a"), []string{"a"}, ""},
		"too many fields":         {form(strings.Repeat("x&", maxFields) + "text=a"), nil, verdict.TooLarge},

		"every part":         {parts("name=text\r\n\r\na", "name=\"f\"; filename=\"f\"\r\n\r\nfile", "name=\"text\"\r\n\r\nb"), []string{"a", "b", "a\nb"}, ""},
		"file is not text":   {parts("name=\"text\"; filename=\"a.txt\"\r\n\r\na"), nil, ""},
		"file without name":  {parts("name=\"text\"; filename=\"\"\r\n\r\na"), []string{"a"}, ""},
		"file only to Go":    {parts("name=\"text\"; filename*=utf-8''f\r\n\r\na"), []string{"a"}, ""},
		"two names":          {parts("name=\"text\"; name*=utf-8''x\r\n\r\na"), nil, verdict.Unreadable},
		"quoted-printable":   {parts("name=text\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n=61"), []string{"a", "=61"}, ""},
		"base64":             {parts("name=text\r\nContent-Transfer-Encoding: BASE64\r\n\r\nYQ=="), []string{"a", "YQ=="}, ""},
		"charset of a part":  {parts("name=text\r\nContent-Type: text/plain; charset=latin1\r\n\r\n\xe9"), []string{"é", "\xe9"}, ""},
		"part inside a file": {parts("name=f; filename=f\r\n\r\n\n--XX\nContent-Disposition: form-data; name=text\n\na"), nil, verdict.Unreadable},
		"part after the end": {sent{"", multipartType, "", parts("name=x\r\n\r\n").body + parts("name=text\r\n\r\na").body}, nil, verdict.Unreadable},
		"two boundaries":     {sent{"", "multipart/form-data; xboundary=Y; boundary=XX", "", parts("name=text\r\n\r\na").body}, nil, verdict.Unreadable},
		"multipart in gzip":  {sent{"", multipartType, "gzip", compressed(gzip.NewWriter, parts("name=text\r\n\r\na").body)}, []string{"a"}, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			p := Read(test.sent.request())
			defer p.Finish()
			if texts, _ := p.Fields.Texts(textNames); !slices.Equal(texts, test.want) || p.Problem != test.problem {
				t.Errorf("got %q and problem %q, want %q and %q", texts, p.Problem, test.want, test.problem)
			}
			if body, err := io.ReadAll(p.Body); err != nil || string(body) != test.sent.body {
				t.Errorf("the body changed, or failed with %v", err)
			}
		})
	}
}

func TestTextLimits(t *testing.T) {
	for body, want := range map[string]bool{
		"text=" + strings.Repeat("%E9", verdict.MaxTextBytes):     true,
		"text=" + strings.Repeat("a", verdict.MaxTextBytes+1):     false,
		"text=1&text=2&text=3&text=4&text=5&text=6&text=7":        true,
		"text=1&text=2&text=3&text=4&text=5&text=6&text=7&text=8": false,
	} {
		if _, fits := Read(form(body).request()).Fields.Texts(textNames); fits != want {
			t.Errorf("%.60s: fits = %t", body, fits)
		}
	}
}

func TestCertain(t *testing.T) {
	tests := map[string]struct {
		sent sent
		want bool
	}{
		"form":                {form("to=me"), true},
		"JSON":                {jsonBody(`{"to":"me"}`), true},
		"multipart":           {parts("name=to\r\n\r\nme"), true},
		"twice the same":      {sent{"to=me", formType, "", "to=me"}, true},
		"absent":              {form("x=me"), false},
		"two values":          {form("to=me&to=all"), false},
		"other case":          {form("TO=me"), false},
		"a list":              {form("to[]=me"), false},
		"after a semicolon":   {form("x=1;to=me"), false},
		"after a hash":        {sent{query: "x=1#&to=me"}, false},
		"replaced by a child": {sent{"to[x]=1", formType, "", "to=me"}, false},
		"replaced by null":    {jsonBody(`{"to":"me","to":null}`), false},
		"a JSON array":        {jsonBody(`{"to":["me"]}`), false},
		"replaced by a file":  {parts("name=to\r\n\r\nme", "name=to; filename=f\r\n\r\n"), false},
		"undeclared type":     {sent{body: "to=me"}, false},
		"compressed":          {sent{"", formType, "gzip", compressed(gzip.NewWriter, "to=me")}, false},
		"past PHP's limit":    {form(strings.Repeat("x=1&", 1000) + "to=me"), false},
	}
	for name, test := range tests {
		if value, ok := Read(test.sent.request()).Fields.Certain(NewName("to")); ok != test.want || ok && value != "me" {
			t.Errorf("%s: got %q, %t", name, value, ok)
		}
	}
}

func TestBodyConsumedEarlier(t *testing.T) {
	r := form("text=a").request()
	r.FormValue("csrf")
	if texts, _ := Read(r).Fields.Texts(textNames); !slices.Equal(texts, []string{"a"}) {
		t.Errorf("got %q", texts)
	}
}

func TestReadErrorReachesTheApp(t *testing.T) {
	broken := errors.New("connection reset")
	r := form("").request()
	r.Body = io.NopCloser(io.MultiReader(strings.NewReader("text=a"), iotest.ErrReader(broken)))
	p := Read(r)
	if body, err := io.ReadAll(p.Body); string(body) != "text=a" || !errors.Is(err, broken) || p.Problem != verdict.Unreadable {
		t.Errorf("got %q, %v and problem %q", body, err, p.Problem)
	}
}

// What Go's own encoders write is read back as that one text, whatever it holds.
func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []string{"a", " ", "&", "=", ";", "%", "+", "\"", "\\", "\r\n", "\x00", "é", "😀", "{", "text=", "-"}
	for range 300 {
		var text string
		for range random.IntN(40) {
			text += alphabet[random.IntN(len(alphabet))]
		}
		encoded, _ := json.Marshal(map[string]string{"text": text})
		for _, s := range []sent{form("text=" + url.QueryEscape(text)), jsonBody(string(encoded)), parts("name=text\r\n\r\n" + text)} {
			r := s.request()
			r.Body, r.ContentLength = io.NopCloser(iotest.HalfReader(r.Body)), int64(random.IntN(100)-1)
			p := Read(r)
			if texts, _ := p.Fields.Texts(textNames); !slices.Equal(texts, []string{text}) || p.Problem != "" {
				t.Fatalf("%q was read as %q with problem %q", s.body, texts, p.Problem)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range []sent{
		form("text=a&post[raw]=b;c=%ff"), jsonBody(`{"text":["a",{"b":null}],"post":{"raw":"\ud800"}}`),
		parts("name=text\r\n\r\na", "name=f; filename=f\r\n\r\nb"),
		{"text=a", formType + "; charset=shift_jis", "gzip", compressed(gzip.NewWriter, "text=%83%41")},
	} {
		f.Add(s.query, s.contentType, s.encoding, s.body)
	}
	f.Fuzz(func(t *testing.T, query, contentType, encoding, body string) {
		s := sent{query, contentType, encoding, body}
		p := Read(s.request())
		defer p.Finish()
		if replayed, err := io.ReadAll(p.Body); err != nil || !bytes.Equal(replayed, []byte(body)) {
			t.Fatalf("the body changed, or failed with %v", err)
		}
		texts, fits := p.Fields.Texts(textNames)
		// Whatever a Go app would save has been found, or else the request is marked.
		if want := s.request().FormValue("text"); want != "" && fits && p.Problem == "" && !slices.Contains(texts, want) {
			t.Fatalf("net/http reads %q, but found only %q", want, texts)
		}
		var decoded struct{ Text string }
		if contentType == jsonType && encoding == "" && json.NewDecoder(strings.NewReader(body)).Decode(&decoded) == nil &&
			decoded.Text != "" && fits && p.Problem == "" && !slices.Contains(texts, decoded.Text) {
			t.Fatalf("encoding/json reads %q, but found only %q", decoded.Text, texts)
		}
	})
}

// Time for each field should stay level as their number grows.
func BenchmarkManyFields(b *testing.B) {
	for _, n := range []int{500, 5_000, 50_000} {
		for _, kind := range []struct {
			name string
			sent sent
		}{
			{"form", form(strings.Repeat("x=1&", n))},
			{"repeated", form(strings.Repeat("text=a&", n))},
			{"json", jsonBody(`{"` + strings.Repeat("k", 10*n) + `":{` + strings.Repeat(`"x":1,`, n) + `"y":2}}`)},
			{"multipart", parts(slices.Repeat([]string{"name=x\r\n\r\n1"}, n)...)},
		} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, n), func(b *testing.B) {
				for b.Loop() {
					p := Read(kind.sent.request())
					_, _ = io.Copy(io.Discard, p.Body)
					p.Finish()
					if p.Fields.Texts(textNames); p.Problem != "" {
						b.Fatal(p.Problem)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/field")
			})
		}
	}
}
