package main

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/scorer"
)

// runBench sends a few machine posts, and returns the exit code and what was printed.
func runBench(t *testing.T, flags ...string) (code int, rows []load.Summary) {
	t.Helper()
	posts := writeFile(t, "post.txt", testtext.Machine(t)[0])
	code, printed := runCommand(t, append([]string{"bench", posts, "--json", "--duration=200ms", "--budget=1m"}, flags...)...)
	for decoder := json.NewDecoder(strings.NewReader(printed)); decoder.More(); {
		var row load.Summary
		if err := decoder.Decode(&row); err != nil {
			t.Fatal(err)
		}
		if row.Sent == 0 || row.UnscoredShare != 0 || row.P50 <= 0 || row.P999 < row.P50 {
			t.Errorf("%v printed %+v", flags, row)
		}
		rows = append(rows, row)
	}
	return code, rows
}

func TestBenchCommandRunsItsOwnScorer(t *testing.T) {
	if code, rows := runBench(t, "--rate=1,30"); code != 0 || len(rows) != 2 || rows[0].Sent >= rows[1].Sent {
		t.Errorf("exit code %d, rows %+v", code, rows)
	}
	for flag, want := range map[string]int{"--rate=0": exitUsage, "--rate=1e9": exitUsage, "--model=" + t.TempDir(): exitFailure} {
		if code, rows := runBench(t, flag); code != want || len(rows) > 0 {
			t.Errorf("%s: exit code %d, rows %+v", flag, code, rows)
		}
	}
}

func TestScorerCommand(t *testing.T) {
	options := natstest.Options(t)
	s := natstest.StartWith(t, options)
	nats := "--nats=" + s.ClientURL()
	if code, _ := runBench(t, nats); code != exitFailure {
		t.Errorf("bench without a scorer: exit code %d", code)
	}
	s.Shutdown()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	admin := listener.Addr().String()
	if code := run(t.Context(), []string{"scorer", nats, "--admin", admin}); code != exitFailure {
		t.Errorf("with --admin taken: exit code %d", code)
	}
	listener.Close()
	shows := func(path, status, text string) func() bool {
		return func() bool {
			response, err := http.Get("http://" + admin + path)
			if err != nil {
				return false
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return strings.HasPrefix(response.Status, status) && strings.Contains(string(body), text)
		}
	}

	ctx, stop := context.WithCancel(t.Context())
	exit := make(chan int, 1)
	go func() { exit <- run(ctx, []string{"scorer", nats, "--admin", admin}) }()
	defer func() {
		if stop(); <-exit != 0 {
			t.Error("the scorer did not end cleanly")
		}
	}()
	natstest.Eventually(t, "it waits for NATS", shows("/readyz", "503", "NATS"))
	natstest.Eventually(t, "it is healthy all the same", shows("/healthz", "200", "ok"))
	natstest.StartWith(t, options)
	natstest.Eventually(t, "it is ready", shows("/readyz", "200", "ok"))
	if code, rows := runBench(t, nats, "--rate=20"); code != 0 || len(rows) != 1 {
		t.Errorf("bench: exit code %d, rows %+v", code, rows)
	}
	natstest.Eventually(t, "its answers are counted", shows("/metrics", "200", "byline_scorer_answers_total"))
}

func TestModelsInUse(t *testing.T) {
	connection, err := client.Connect(client.Config{URL: natstest.StartWith(t, natstest.Options(t)).ClientURL()})
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	for _, model := range []string{"old", "new", "old"} {
		service, err := scorer.Serve(connection.Conn(), &middlewaretest.Scorer{}, scorer.ServiceConfig{Model: model})
		if err != nil {
			t.Fatal(err)
		}
		defer service.Close()
	}
	natstest.Eventually(t, "each model is named once", func() bool {
		return slices.Equal(modelsInUse(connection.Conn()), []string{"new", "old"})
	})
}
