package companion_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/cache"
	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/embedded"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/verdict"
)

func TestFaultyConfigs(t *testing.T) {
	running := start(t, companion.Config{Scorer: &middlewaretest.Scorer{}}, middleware.Annotate)
	taken := strings.TrimPrefix(running.AdminURL(), "http://")
	for want, config := range map[string]companion.Config{
		"--data-dir":                       {},
		"in use by another Byline process": {DataDir: running.dir},
		"--admin":                          {DataDir: t.TempDir(), Admin: taken},
		"--nats-listen":                    {DataDir: t.TempDir(), NATSListen: taken},
		"missing port":                     {DataDir: t.TempDir(), NATSListen: "4222"},
		"replicas":                         {DataDir: t.TempDir(), Replicas: 3},
		"openssl rand":                     {DataDir: t.TempDir(), WebhookURL: "http://127.0.0.1/hook"},
		"http://":                          {DataDir: t.TempDir(), WebhookURL: "forum.example"},
	} {
		config.Logger = quiet
		if _, err := companion.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEmbeddedNATSAdmitsOnlyThoseWhoCanReadTheDataFolder(t *testing.T) {
	config := companion.Config{Scorer: &middlewaretest.Scorer{}, DataDir: filepath.Join(t.TempDir(), "new")}
	s := start(t, config, middleware.Annotate)
	path := filepath.Join(s.dir, embedded.URLFile)
	data, err := os.ReadFile(path)
	must(t, err)
	url := strings.TrimSpace(string(data))
	for _, path := range []string{s.dir, path} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
	_, address, _ := strings.Cut(url, "@")
	if host, _, _ := net.SplitHostPort(address); host != "127.0.0.1" {
		t.Fatalf("NATS listens on %s", address)
	}
	if conn, err := nats.Connect(address); err == nil {
		conn.Close()
		t.Error("a client got in without the secret")
	}

	app, err := client.Connect(client.Config{URL: url, Logger: quiet})
	must(t, err)
	defer app.Close()
	s.stop()
	config.NATSListen = address
	start(t, config, middleware.Annotate)
	natstest.Eventually(t, "the app is let in after a restart", func() bool {
		return app.Score(t.Context(), verdict.Post{Text: machine}).Flagged()
	})
}

func TestTheURLFileComesAfterTheScorer(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, embedded.URLFile)
	// The first token is made when the scorer is serving and the streams exist.
	tooEarly := errors.New("no token was made")
	c, err := companion.Start(t.Context(), companion.Config{
		DataDir: dir, Scorer: &middlewaretest.Scorer{}, Logger: quiet, FirstToken: func(string) { _, tooEarly = os.Stat(path) },
	})
	must(t, err)
	defer c.Close()
	if !errors.Is(tooEarly, os.ErrNotExist) {
		t.Errorf("looking for the file before all was ready gave %v", tooEarly)
	}
	conn, err := embedded.Dial(dir)
	must(t, err)
	defer conn.Close()
	app := client.New(conn)
	defer app.Close()
	if v := app.Score(t.Context(), verdict.Post{Text: machine}); !v.Flagged() {
		t.Errorf("the first post got %+v", v)
	}
}

func TestTheURLFileIsWrittenOnceItCanBe(t *testing.T) {
	dir := t.TempDir()
	obstacle := filepath.Join(dir, embedded.URLFile+".new")
	must(t, os.Mkdir(obstacle, 0o700))
	start(t, companion.Config{Scorer: &middlewaretest.Scorer{}, DataDir: dir}, middleware.Annotate)
	must(t, os.Remove(obstacle))
	natstest.Eventually(t, "another process can join", func() bool {
		conn, err := embedded.Dial(dir)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

func TestStartsWhileNATSIsDown(t *testing.T) {
	options := natstest.Options(t)
	server := natstest.StartWith(t, options)
	url := server.ClientURL()
	server.Shutdown()
	metrics := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	s := start(t, companion.Config{NATS: client.Config{URL: url}, Metrics: metrics}, middleware.Block)
	expect := func(token string, statuses map[string]int) {
		t.Helper()
		for path, want := range statuses {
			if status, _ := s.get(path, token); status != want {
				t.Errorf("%s answers %d, want %d", path, status, want)
			}
		}
	}
	if status, label := s.post("/posts", "1", "author", machine); status != http.StatusOK || label != verdict.Unscored {
		t.Errorf("a post got %d, %s", status, label)
	}
	expect("", map[string]int{"/healthz": 200, "/readyz": 503, "/metrics": 401})

	server = natstest.StartWith(t, options)
	startScorer(t, server, &middlewaretest.Scorer{})
	token := <-s.token
	s.awaitMessages("BYLINE_RECORDS", 1)
	expect(token, map[string]int{"/readyz": 200, "/metrics": 200, "/byline/": 200})

	server.Shutdown()
	natstest.Eventually(t, "the outage is noticed", func() bool { return !s.Client().Connected() })
	expect(token, map[string]int{"/metrics": 200, "/byline/": 503})
	expect(token+"x", map[string]int{"/metrics": 503})
}

func TestPostingGoesOnWhileNothingCanBeStored(t *testing.T) {
	dir := t.TempDir()
	// A folder that is blocked or missing makes writes fail, as a full disk does.
	obstacle := filepath.Join(dir, embedded.StoreDir)
	must(t, os.WriteFile(obstacle, nil, 0o600))
	s := start(t, companion.Config{Scorer: &middlewaretest.Scorer{}, DataDir: dir}, middleware.Annotate)
	appeals := cache.WatchKeys(t.Context(), s.store.JetStream(), wire.AppealsBucket, quiet)
	defer appeals.Close()
	post := func(name string) {
		if status, label := s.post("/posts", name, "author", machine+name); status != http.StatusOK || label != verdict.Machine {
			t.Errorf("a post got %d, %s", status, label)
		}
	}
	awaitRecords := func(n int) {
		natstest.Eventually(t, "the record is made after all", func() bool {
			page, err := s.store.List(t.Context(), store.Query{Filter: store.Open})
			return err == nil && page.Total == n
		})
	}
	post("from the start")
	must(t, os.Remove(obstacle))
	awaitRecords(1)

	s.awaitMessages(store.ReportStream, 0)
	obstacle = filepath.Join(dir, embedded.StoreDir, "$G", "streams", store.ReportStream, "msgs")
	must(t, os.Rename(obstacle, filepath.Join(dir, "aside")))
	natstest.Eventually(t, "a write has failed", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := s.store.JetStream().Publish(ctx, wire.ReportSubject, []byte("no report"))
		return err != nil
	})
	post("while it runs")
	must(t, os.RemoveAll(obstacle))
	must(t, os.Rename(filepath.Join(dir, "aside"), obstacle))
	awaitRecords(2)
	record := s.list(store.Open)[0]
	must(t, s.store.Decide(t.Context(), record.Code(), verdict.DecidedHuman, "mod"))
	natstest.Eventually(t, "a scorer hears of an appeal", func() bool { return appeals.Has(record.Digest) })
}
