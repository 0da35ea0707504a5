// Package natstest runs a real NATS server inside a test.
package natstest

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// startTimeout is generous, because tests share their machine.
const startTimeout = 30 * time.Second

// Start runs a server with JetStream on a free loopback port until the test ends.
func Start(tb testing.TB) *server.Server {
	tb.Helper()
	return StartWith(tb, Options(tb))
}

// Options returns what [Start] would use, for a test to change.
func Options(tb testing.TB) *server.Options {
	tb.Helper()
	return &server.Options{
		Host:      "127.0.0.1",
		Port:      server.RANDOM_PORT,
		JetStream: true,
		StoreDir:  tb.TempDir(),
		NoLog:     true,
		NoSigs:    true,
	}
}

// StartWith runs a server until the test ends. It writes the port into options, so that after a
// shutdown the same options bring the server back at its address and with its streams.
func StartWith(tb testing.TB, options *server.Options) *server.Server {
	tb.Helper()
	s, err := server.NewServer(options)
	if err != nil {
		tb.Fatalf("configure NATS: %v", err)
	}
	s.Start()
	tb.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(startTimeout) {
		tb.Fatalf("NATS did not start within %v", startTimeout)
	}
	return s
}

// Connect returns a connection over loopback that is closed when the test ends.
func Connect(tb testing.TB, s *server.Server) *nats.Conn {
	tb.Helper()
	conn, err := nats.Connect(s.ClientURL(),
		nats.Timeout(startTimeout), nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond))
	if err != nil {
		tb.Fatalf("connect to NATS: %v", err)
	}
	tb.Cleanup(conn.Close)
	return conn
}

// Eventually waits until done reports true, and fails the test if that takes too long.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(startTimeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %v in vain until %s", startTimeout, what)
		}
	}
}
