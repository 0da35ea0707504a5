package wire

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/otel/trace"

	"github.com/byline-gateway/byline/verdict"
)

func roundTrip(tb testing.TB, request Request) Request {
	tb.Helper()
	data, err := request.Append(nil)
	if err != nil {
		tb.Fatal(err)
	}
	parsed, err := ParseRequest(data)
	if err != nil {
		tb.Fatal(err)
	}
	return parsed
}

func TestRequestKeepsEveryByteOfTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		text := make([]byte, random.IntN(40))
		for i := range text {
			text[i] = "\x00\n\r\xff\xc3\"\\{a "[random.IntN(10)]
		}
		want := Request{
			TimeLeft: time.Duration(random.IntN(1e6)) * time.Microsecond,
			Post: verdict.Post{
				ID: "a\nb", Text: string(text), Markup: verdict.HTML, Prompt: "Why\n\"not\"?\x00",
				Public: random.IntN(2) == 0, Rates: verdict.Rates{Suspect: random.Float64()},
			},
		}
		if got := roundTrip(t, want); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestTheLargestRequestFitsAPayload(t *testing.T) {
	post := verdict.Post{Text: strings.Repeat("\x00", verdict.MaxTextBytes), Prompt: strings.Repeat("\x00é", 1<<20)}
	data, err := Request{Post: post}.Append(nil)
	if err != nil || len(data) > 512<<10 {
		t.Fatalf("%d bytes, error %v", len(data), err)
	}
	if cut := CutPrompt(post.Prompt); !utf8.ValidString(cut) || !strings.HasPrefix(post.Prompt, cut) || cut == "" {
		t.Error("the cut prompt is not a valid start of the prompt")
	}
}

func TestParseRequest(t *testing.T) {
	for _, test := range []struct {
		data string
		want Request
		err  error
	}{
		{data: `{"format":1,"time_left_us":1500,"added_later":[1]}` + "\nHi", want: Request{verdict.Post{Text: "Hi"}, 1500 * time.Microsecond}},
		{data: `{"format":1,"time_left_us":9223372036854775807}`, want: Request{TimeLeft: maxTimeLeft}},
		{data: `{"format":1,"time_left_us":-9223372036854775807}`},
		{data: `{"format":2,"time_left_us":"soon"}`, err: ErrFormat},
		{data: `{"format":1,"time_left_us":"soon"}`, err: errMalformed},
		{data: `{}`, err: errMalformed},
		{data: "a secret", err: errMalformed},
		{data: "", err: errMalformed},
	} {
		if got, err := ParseRequest([]byte(test.data)); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%q: got %+v, %v; want %+v, %v", test.data, got, err, test.want, test.err)
		}
	}
}

func TestReply(t *testing.T) {
	flagged := verdict.Verdict{ID: "1", Label: verdict.Machine, Score: 0.9, Spans: []verdict.Span{{Start: 1, End: 9, Score: 0.9}}}
	for _, want := range []Reply{{Node: "notice"}, {Node: "n", Verdict: &flagged}} {
		data, err := want.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := ParseReply(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	if _, err := ParseReply([]byte(`{"format":2}`)); !errors.Is(err, ErrFormat) {
		t.Errorf("a newer reply gave %v", err)
	}
	if _, err := (Reply{Verdict: &verdict.Verdict{Score: math.NaN()}}).Marshal(); err == nil {
		t.Error("NaN was encoded")
	}
}

func TestTraceSurvivesAnyHeaderCase(t *testing.T) {
	want := trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled, Remote: true,
	})
	value := TraceHeader(trace.ContextWithSpanContext(t.Context(), want))["traceparent"]
	for _, name := range []string{"traceparent", "Traceparent", "TRACEPARENT"} {
		if got := trace.SpanContextFromContext(WithTrace(t.Context(), map[string][]string{name: value})); !got.Equal(want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if header := TraceHeader(t.Context()); header != nil {
		t.Errorf("without a trace the header is %v", header)
	}
}

func FuzzParseRequest(f *testing.F) {
	f.Add([]byte(`{"format":1,"time_left_us":5,"rates":{"suspect":0.01}}` + "\ntext"))
	f.Fuzz(func(t *testing.T, data []byte) {
		request, err := ParseRequest(data)
		if err != nil {
			return
		}
		request.Post.Prompt = CutPrompt(request.Post.Prompt)
		if again := roundTrip(t, request); again != request {
			t.Fatalf("got %+v, want %+v", again, request)
		}
	})
}
