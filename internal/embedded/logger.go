package embedded

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
)

// logger passes the server's warnings and errors to slog. Its traces hold post text, and go nowhere.
type logger struct {
	*slog.Logger
	// writeFailed is set when JetStream could not write. A lone server tells of that only in its log.
	writeFailed atomic.Bool

	mu    sync.Mutex
	fatal string
}

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) { l.Warn(fmt.Sprintf(format, args...)) }

// Errorf leaves out the refusals that follow a failed write, one for each retry.
func (l *logger) Errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if strings.Contains(message, "write error") {
		l.writeFailed.Store(true)
	}
	if !l.writeFailed.Load() || !strings.Contains(message, "failed to store") {
		l.Error(message)
	}
}

// Fatalf is how the server says that it could not start.
func (l *logger) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fatal = fmt.Sprintf(format, args...)
}

func (l *logger) fatalError() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatal
}
