// Package proxy is the reverse proxy that `byline serve` puts around the middleware.
package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/time/rate"
)

const (
	dialTimeout = 10 * time.Second
	// lingerTimeout is how long the app may take to answer a poster who has left.
	lingerTimeout = 30 * time.Second
)

// Upstream returns a handler that passes requests, as they are, to the app at an http:// or
// https:// origin or at unix:PATH.
func Upstream(address string, logger *slog.Logger) (http.Handler, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	transport := &http.Transport{
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: dialTimeout,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		// A post that is sent just as the app closes an idle connection cannot be sent again. Node
		// and Apache close theirs after 5 s, Gunicorn after 2 s.
		IdleConnTimeout: time.Second,
	}
	target, err := url.Parse(address)
	if socket, ok := strings.CutPrefix(address, "unix:"); ok && socket != "" {
		target, err = &url.URL{Scheme: "http", Host: "localhost"}, nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", strings.TrimPrefix(socket, "//"))
		}
	}
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Host == "" ||
		strings.Trim(target.Path, "/") != "" || target.RawQuery != "" || target.User != nil {
		return nil, errors.New("must be an origin such as http://127.0.0.1:3000, or unix:PATH; paths are passed on as they come")
	}
	warn := rate.Sometimes{Interval: 10 * time.Second}
	return lingering(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { rewrite(r, target) },
		Transport:     transport,
		FlushInterval: 10 * time.Millisecond,
		BufferPool:    &buffers{},
		ErrorLog:      slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				warn.Do(func() { logger.Warn("the upstream did not answer", "error", err) })
			}
			http.Error(w, "The site is not answering. Please try again in a minute.", http.StatusBadGateway)
		},
	}), nil
}

func rewrite(r *httputil.ProxyRequest, target *url.URL) {
	// ReverseProxy has dropped these, and any part of the query that Go cannot parse.
	r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = target.Scheme, target.Host, r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := r.In.Header[name]; values != nil {
			r.Out.Header[name] = values
		}
	}
	otel.GetTextMapPropagator().Inject(r.In.Context(), propagation.HeaderCarrier(r.Out.Header))
}

// lingering waits for the answer to a write even if the client leaves. The app saves the post all
// the same, and only its answer can tell the middleware so.
func lingering(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Where the app names no type, the server must not guess one.
		w.Header()["Content-Type"] = nil
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
			defer cancel()
			defer context.AfterFunc(r.Context(), func() { time.AfterFunc(lingerTimeout, cancel) })()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

const bufferSize = 32 << 10

// buffers is an [httputil.BufferPool].
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
