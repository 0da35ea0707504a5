package forum

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
)

const (
	// AskTimeout bounds one question, whoever is still waiting for it.
	AskTimeout = 5 * time.Second
	// maxAsking bounds the load that posts by strangers can put on the app.
	maxAsking  = 64
	maxAnswers = 20_000
)

// Visitor is someone who asks the app for pages, from where the poster is.
type Visitor struct {
	app        http.Handler
	host       string
	remoteAddr string
	tls        *tls.ConnectionState
	header     http.Header
}

// Stranger returns a visitor without the poster's credentials.
func Stranger(app http.Handler, r *http.Request) Visitor {
	v := Visitor{app, r.Host, r.RemoteAddr, r.TLS, http.Header{"User-Agent": {"Mozilla/5.0 (compatible; Byline)"}}}
	v.copyHeaders(r, "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip")
	return v
}

// Poster returns a visitor with the poster's credentials. It reports false if there are none.
func Poster(app http.Handler, r *http.Request) (Visitor, bool) {
	v := Stranger(app, r)
	// Some apps end a session whose browser seems to have changed.
	v.copyHeaders(r, "User-Agent")
	return v, v.copyHeaders(r, "Cookie", "Authorization")
}

func (v Visitor) copyHeaders(r *http.Request, names ...string) (found bool) {
	for _, name := range names {
		if values := r.Header[name]; len(values) > 0 {
			v.header[name], found = values, true
		}
	}
	return found
}

// Get asks for a page. The response's status is 0 if the app gave none.
func (v Visitor) Get(ctx context.Context, target string) (response *Response) {
	recorder := &Recorder{ResponseWriter: nowhere{}, KeepBody: true}
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, target, http.NoBody)
	if err != nil {
		return &Response{}
	}
	r.Host, r.RemoteAddr, r.TLS, r.Header, r.RequestURI = v.host, v.remoteAddr, v.tls, v.header.Clone(), target
	// No server stands above this call to recover from a handler's panic.
	defer func() {
		if recover() != nil {
			response = &Response{}
		}
	}()
	v.app.ServeHTTP(recorder, r)
	return &recorder.Response
}

// nowhere is a ResponseWriter without a client.
type nowhere http.Header

func (n nowhere) Header() http.Header       { return http.Header(n) }
func (nowhere) Write(p []byte) (int, error) { return len(p), nil }
func (nowhere) WriteHeader(int)             {}

// key is the same for visitors who get the same answer. It holds no credentials.
func (v Visitor) key(question string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%q",
		question, v.host, v.header["X-Forwarded-Host"], v.header["Cookie"], v.header["Authorization"]))
}

// Lookup is a question whose answer may still be on its way. A nil one has no answer.
type Lookup[T any] struct {
	done   chan struct{}
	answer T
}

// Wait returns the answer, or the zero value if ctx ends first.
func (l *Lookup[T]) Wait(ctx context.Context) (answer T) {
	if l == nil {
		return answer
	}
	select {
	case <-l.done:
	case <-ctx.Done():
	}
	select {
	case <-l.done:
		return l.answer
	default:
		return answer
	}
}

// Memory asks each question once, however many posts are waiting for it, and keeps the answer.
type Memory[T any] struct {
	// cache is made on first use, because it runs a goroutine.
	cache  func() *otter.Cache[[sha256.Size]byte, *Lookup[T]]
	asking chan struct{}
}

// NewMemory returns an empty memory.
func NewMemory[T any]() *Memory[T] {
	return &Memory[T]{
		cache: sync.OnceValue(func() *otter.Cache[[sha256.Size]byte, *Lookup[T]] {
			return otter.Must(&otter.Options[[sha256.Size]byte, *Lookup[T]]{
				MaximumSize:      maxAnswers,
				ExpiryCalculator: otter.ExpiryCreating[[sha256.Size]byte, *Lookup[T]](AskTimeout),
			})
		}),
		asking: make(chan struct{}, maxAsking),
	}
}

// Ask returns at once. Unless the answer is known or on its way, it starts ask, which also says
// how long its answer holds. It returns nil while too many questions are open.
func (m *Memory[T]) Ask(v Visitor, question string, ask func(context.Context) (T, time.Duration)) *Lookup[T] {
	key, lookups := v.key(question), m.cache()
	if lookup, ok := lookups.GetIfPresent(key); ok {
		return lookup
	}
	select {
	case m.asking <- struct{}{}:
	default:
		return nil
	}
	lookup, first := lookups.SetIfAbsent(key, &Lookup[T]{done: make(chan struct{})})
	if !first {
		<-m.asking
		return lookup
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), AskTimeout)
		defer cancel()
		var holds time.Duration
		lookup.answer, holds = ask(ctx)
		lookups.SetExpiresAfter(key, holds)
		<-m.asking
		close(lookup.done)
	}()
	return lookup
}
