package proxy_test

import (
	"bufio"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/byline-gateway/byline/internal/proxy"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
)

var quiet = slog.New(slog.DiscardHandler)

type desk struct {
	middlewaretest.Scorer
	reports chan wire.Report
}

func (d *desk) Report(report wire.Report) { d.reports <- report }

type gateway struct {
	desk
	url string
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func before(t *testing.T, app http.HandlerFunc, trusted ...string) *gateway {
	server := httptest.NewServer(app)
	t.Cleanup(server.Close)
	return start(t, server.URL, trusted...)
}

// start serves as `byline serve` does, with /posts guarded.
func start(t *testing.T, address string, trusted ...string) *gateway {
	g := &gateway{desk: desk{reports: make(chan wire.Report, 10)}}
	upstream, err := proxy.Upstream(address, quiet)
	must(t, err)
	proxies, err := proxy.ParseTrusted(trusted)
	must(t, err)
	guard, err := middleware.New(middleware.Config{Scorer: &g.desk, Routes: []middleware.Route{{Path: "/posts", Text: []string{"body"}, Public: true}}})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	served := make(chan error)
	go func() {
		served <- proxy.Serve(t.Context(), listener, proxy.Front(proxies, guard.Handler(upstream)), quiet)
	}()
	t.Cleanup(func() { must(t, <-served) })
	g.url = "http://" + listener.Addr().String()
	return g
}

// write sends a request as it is spelled, with "\n" for the line ends.
func (g *gateway) write(t *testing.T, request string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(g.url, "http://"))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, strings.ReplaceAll(request, "\n", "\r\n"))
	must(t, err)
	return conn
}

func (g *gateway) exchange(t *testing.T, request string) (status int, header http.Header, body string) {
	response, err := http.ReadResponse(bufio.NewReader(g.write(t, request)), nil)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, response.Header, string(data)
}

func mirror(w http.ResponseWriter, r *http.Request) {
	w.Header()["Content-Type"] = nil
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s %s\n", r.Host, r.RequestURI, body)
	_ = r.Header.Write(w)
	_ = r.Trailer.Write(w)
}

func TestRequestArrivesAsSent(t *testing.T) {
	_, header, got := before(t, mirror).exchange(t, "POST //a%2Fb/../c?x=%zz;y=1&b=2 HTTP/1.1\nHost: forum.example\nTransfer-Encoding: chunked\n\n2\nhi\n0\n\n")
	if !strings.HasPrefix(got, "forum.example //a%2Fb/../c?x=%zz;y=1&b=2 hi\n") ||
		strings.Contains(got, "Accept-Encoding") || strings.Contains(got, "User-Agent") || header["Content-Type"] != nil {
		t.Errorf("the app got:\n%s\nthe client got %v", got, header)
	}
}

func TestForwardedHeaders(t *testing.T) {
	const request = "GET / HTTP/1.1\nHost: forum.example\nX-Forwarded-For: 192.0.2.1\nX-Forwarded-Proto: https\nX-Forwarded-Host: other.example\n" +
		"X-Real-IP: 192.0.2.1\n"
	for trusted, test := range map[string]struct{ more, want string }{
		"127.0.0.0/8": {"", "X-Forwarded-For: 192.0.2.1, 127.0.0.1|X-Forwarded-Host: other.example|X-Forwarded-Proto: https|X-Real-Ip: 192.0.2.1|"},
		"10.1.2.3": {
			"Forwarded: for=192.0.2.1\nX_Forwarded_For: 192.0.2.1\nX-Forwarded-Ssl: on\n",
			"X-Forwarded-For: 127.0.0.1|X-Forwarded-Host: forum.example|X-Forwarded-Proto: http|X-Real-Ip: 127.0.0.1|",
		},
	} {
		_, _, body := before(t, mirror, trusted).exchange(t, request+test.more+"\n")
		if _, got, _ := strings.Cut(strings.ReplaceAll(body, "\r\n", "|"), "\n"); got != test.want {
			t.Errorf("trusting %s, the app got %s", trusted, got)
		}
	}
}

func TestVerdictCannotBeTakenOffOrTunnelledPast(t *testing.T) {
	body := "body=" + middlewaretest.Machine
	_, _, got := before(t, mirror).exchange(t, fmt.Sprintf("POST /posts HTTP/1.1\nHost: a\nConnection: X-Byline-Label, Upgrade\nUpgrade: h2c\n"+
		"Transfer-Encoding: chunked\nTrailer: X-Byline-Label\n\n%x\n%s\n0\nX-Byline-Label: human\n\n", len(body), body))
	if !strings.Contains(got, "X-Byline-Label: machine") || strings.Contains(got, "human") || strings.Contains(got, "h2c") {
		t.Errorf("the app got:\n%s", got)
	}
}

func TestTargetCannotHideItsPath(t *testing.T) {
	g := before(t, mirror)
	for target, want := range map[string]int{"http://a/posts": 200, "x:http://a/posts": 400, "x:posts": 400} {
		status, _, got := g.exchange(t, "POST "+target+"?body="+middlewaretest.Machine+" HTTP/1.1\nHost: a\n\n")
		if status != want || status == 200 && !strings.Contains(got, "X-Byline-Label: machine") {
			t.Errorf("%s: status %d, and the app got:\n%s", target, status, got)
		}
	}
}

// deploy/nginx.conf asks this before it sends a post.
func TestProbeIsAnsweredWithoutTheApp(t *testing.T) {
	g := start(t, "unix:"+filepath.Join(t.TempDir(), "none"))
	if status, _, _ := g.exchange(t, "OPTIONS * HTTP/1.1\nHost: a\n\n"); status != http.StatusOK {
		t.Errorf("status %d", status)
	}
}

func TestUnixSocket(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer listener.Close()
	go func() { _ = http.Serve(listener, http.HandlerFunc(mirror)) }()
	if _, _, got := start(t, "unix:"+socket).exchange(t, "GET /a HTTP/1.1\nHost: forum.example\n\n"); !strings.HasPrefix(got, "forum.example /a") {
		t.Errorf("got %q", got)
	}
}

func TestUpstreamDown(t *testing.T) {
	g := start(t, "unix:"+filepath.Join(t.TempDir(), "none"))
	if status, _, _ := g.exchange(t, "GET / HTTP/1.1\nHost: a\n\n"); status != http.StatusBadGateway {
		t.Errorf("status %d", status)
	}
}

func TestFaultySettings(t *testing.T) {
	for _, address := range []string{"", "localhost:3000", "127.0.0.1:3000", "http://a/forum", "ftp://a", "unix:"} {
		if _, err := proxy.Upstream(address, quiet); err == nil {
			t.Errorf("upstream %q was accepted", address)
		}
	}
	if _, err := proxy.ParseTrusted([]string{"nginx"}); err == nil {
		t.Error("a name was accepted as a trusted proxy")
	}
}

func TestWebSocket(t *testing.T) {
	g := before(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			stream := websocket.NetConn(context.Background(), conn, websocket.MessageText)
			_, _ = io.Copy(stream, stream)
		}
	})
	// The query makes this a request that the guard must look at.
	conn, _, err := websocket.Dial(t.Context(), g.url+"/posts?_method=x", nil) //nolint:bodyclose // Dial closes it.
	must(t, err)
	defer func() { _ = conn.CloseNow() }()
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte("ping")))
	if _, got, err := conn.Read(t.Context()); err != nil || string(got) != "ping" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestResponseIsStreamed(t *testing.T) {
	seen := make(chan struct{})
	g := before(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "12")
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-seen
		fmt.Fprintln(w, "later")
	})
	response, err := http.Post(g.url+"/posts", "text/plain", strings.NewReader("body="+middlewaretest.Suspect))
	must(t, err)
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	close(seen)
	if err != nil || line != "first\n" {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestPosterWhoLeavesIsStillReported(t *testing.T) {
	arrived, left := make(chan struct{}), make(chan struct{})
	g := before(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			close(arrived)
			<-left
		}
		w.WriteHeader(http.StatusCreated)
	})
	conn := g.write(t, "POST /posts?body="+middlewaretest.Machine+" HTTP/1.1\nHost: a\n\n")
	<-arrived
	conn.Close()
	g.exchange(t, "GET / HTTP/1.1\nHost: a\n\n") // This gives the server time to notice.
	close(left)
	if report := <-g.reports; string(report.Text) != middlewaretest.Machine {
		t.Errorf("reported %+v", report)
	}
}

// The bound is on all that client, gateway and app allocate, which is more than they ever hold.
func TestLargeUpload(t *testing.T) {
	const size, limit = 200 << 20, 50 << 20
	g := before(t, func(w http.ResponseWriter, r *http.Request) {
		sum := crc32.NewIEEE()
		_, _ = io.Copy(sum, r.Body)
		fmt.Fprint(w, sum.Sum32(), " ", r.Header.Get(middleware.HeaderLabel))
	})
	block := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(block)
	pieces := []io.Reader{strings.NewReader("--boundary\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\n")}
	for text := string(block); len(pieces) <= size/len(block); {
		pieces = append(pieces, strings.NewReader(text))
	}
	pieces = append(pieces, strings.NewReader("\r\n--boundary\r\nContent-Disposition: form-data; name=body\r\n\r\n"+middlewaretest.Machine+"\r\n--boundary--\r\n"))

	var from, to runtime.MemStats
	sum := crc32.NewIEEE()
	runtime.ReadMemStats(&from)
	response, err := http.Post(g.url+"/posts", "multipart/form-data; boundary=boundary", io.TeeReader(io.MultiReader(pieces...), sum))
	must(t, err)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	must(t, err)
	runtime.ReadMemStats(&to)
	allocated := to.TotalAlloc - from.TotalAlloc
	t.Logf("allocated %.1f MB", float64(allocated)/1e6)
	if want := fmt.Sprint(sum.Sum32(), " machine"); string(got) != want || allocated > limit {
		t.Errorf("the app got %q, want %q", got, want)
	}
}
