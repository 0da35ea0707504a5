package batch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/byline-gateway/byline/generator"
	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/llmtest"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

var engine = sync.OnceValues(func() (*scorer.Engine, error) { return scorer.Open(scorer.Options{}) })

func newJob(t *testing.T, llmURL string) (job Job, out, log *strings.Builder) {
	t.Helper()
	e, err := engine()
	if err != nil {
		t.Fatal(err)
	}
	pipeline, err := scorer.NewPipeline(t.Context(), e, scorer.PipelineConfig{LLM: generator.Config{URL: llmURL}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pipeline.Close)
	out, log = new(strings.Builder), new(strings.Builder)
	return Job{Pipeline: pipeline, Workers: 4, Out: out, Log: log}, out, log
}

// stream yields each of rows, which is a record or an error.
func stream(rows ...any) iter.Seq2[dataset.Record, error] {
	return func(yield func(dataset.Record, error) bool) {
		for _, row := range rows {
			record, _ := row.(dataset.Record)
			if err, _ := row.(error); !yield(record, err) {
				return
			}
		}
	}
}

func TestVerdictsComeInInputOrder(t *testing.T) {
	job, out, _ := newJob(t, "")
	job.JSON = true
	var rows []any
	for i := range 1000 {
		record := dataset.Record{ID: strconv.Itoa(i), Text: "short"}
		if i%200 == 0 { // Far slower than the rest.
			record.Text = testtext.Machine(t)[i/200]
		}
		rows = append(rows, record)
	}
	totals, err := job.Run(t.Context(), stream(rows...))
	if err != nil || totals.Unscored != 995 || totals.Human+totals.Suspect+totals.Machine != 5 {
		t.Fatalf("got %v, %v", totals, err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for i := range rows {
		var v verdict.Verdict
		if err := json.Unmarshal([]byte(lines[i]), &v); err != nil || v.ID != strconv.Itoa(i) {
			t.Fatalf("line %d is %s", i, lines[i])
		}
	}
}

func TestABadRowDoesNotEndTheRunButABadFileDoes(t *testing.T) {
	job, out, log := newJob(t, "")
	broken := errors.New("b.csv: broken")
	totals, err := job.Run(t.Context(), stream(
		&dataset.RowError{File: "a.csv", Line: 2, Err: errors.New("no text")},
		dataset.Record{File: "a.csv", Line: 3, Text: "one two"},
		dataset.Record{ID: "red\x1b[31m\n"},
		broken))
	const want = `LABEL     SCORE  WORDS  BASIS       FAMILY    ID
unscored      -      0  unreadable  -         a.csv:2
unscored      -      2  too_short   -         a.csv:3
unscored      -      0  too_short   -         red [31m ` + "\n"
	if !errors.Is(err, broken) || totals != (Totals{Unscored: 3, BadRows: 1}) || out.String() != want || log.String() != "a.csv:2: no text\n" {
		t.Errorf("got %+v, %v:\n%s%s", totals, err, out, log)
	}
}

func TestAVerdictComesBeforeTheNextRowAndAnInterruptEndsTheWait(t *testing.T) {
	job, _, _ := newJob(t, "")
	reader, writer := io.Pipe()
	job.Out, job.JSON = writer, true
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = bufio.NewReader(reader).ReadString('\n')
		interrupt()
	}()
	totals, err := job.Run(ctx, func(yield func(dataset.Record, error) bool) {
		yield(dataset.Record{ID: "first"}, nil)
		<-t.Context().Done()
	})
	if !errors.Is(err, context.Canceled) || totals.Unscored != 1 {
		t.Errorf("got %v, %v", totals, err)
	}
}

func TestBudget(t *testing.T) {
	job, out, _ := newJob(t, "")
	job.Budget = time.Nanosecond
	if _, err := job.Run(t.Context(), stream(dataset.Record{Text: testtext.Machine(t)[7]})); err != nil || !strings.Contains(out.String(), "timeout") {
		t.Errorf("got %v:\n%s", err, out)
	}
}

func TestExplain(t *testing.T) {
	llm := llmtest.Start(t, func(w http.ResponseWriter, call llmtest.Call) {
		llmtest.Reply(w, []string{"Should I rent or buy?", testtext.MachineTexts()[1]}[call.Number-1], "stop")
	})
	job, out, _ := newJob(t, llm.URL)
	job.Explain = true
	for asJSON, wanted := range map[bool][]string{
		false: {"inverted prompt    Should I rent or buy?", "Text B             Choosing between", "post to bank", "post to Text B", "Text B to bank", "passage at"},
		true:  {`"label":`, `"prompt":"Should I rent or buy?"`, `"text":"Choosing between`, `"bank_distance":`, `"sentiment":"positive"`},
	} {
		job.JSON = asJSON
		if _, err := job.Run(t.Context(), stream(dataset.Record{Text: testtext.Machine(t)[7]})); err != nil {
			t.Fatal(err)
		}
		for _, want := range wanted {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%q is missing from\n%s", want, out)
			}
		}
	}
}
