//go:build unix

// Package rig starts real forums, nginx and `byline serve` on loopback for a test, and stops them
// when it ends.
package rig

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is generous, for loaded machines.
const patience = 3 * time.Minute

// Address returns a free loopback address.
func Address(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	defer listener.Close()
	return listener.Addr().String()
}

// Eventually waits until done returns true.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// program finds a program, or says how to install it.
func program(tb testing.TB, name, install string) string {
	tb.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	tb.Fatalf("this test needs %s on PATH: %s", name, install)
	return ""
}

func write(tb testing.TB, path, content string) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
	must(tb, os.WriteFile(path, []byte(content), 0o644))
}

// folder returns a folder that a server's own user can enter, with a path short enough for a socket.
func folder(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "byline-rig-")
	must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(tb, os.Chmod(dir, 0o755))
	return dir
}

// run runs a command to its end, and returns its standard output.
func run(tb testing.TB, command *exec.Cmd) string {
	tb.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return string(output)
}

// Process is a server and its children. If the test fails, the end of its output is logged.
type Process struct {
	tb      testing.TB
	command *exec.Cmd
	log     string
	exited  chan struct{}
	kill    sync.Once
}

// start starts a server, and waits until it accepts connections at the address.
func start(tb testing.TB, command *exec.Cmd, network, address string) *Process {
	tb.Helper()
	log, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	must(tb, err)
	defer log.Close()
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	must(tb, command.Start())
	p := &Process{tb: tb, command: command, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	tb.Cleanup(func() {
		p.Kill()
		if output := p.Log(); tb.Failed() {
			tb.Logf("%s:\n%s", filepath.Base(command.Path), output[max(0, len(output)-3000):])
		}
	})
	Eventually(tb, command.Path+" to listen", func() bool {
		select {
		case <-p.exited:
			tb.Fatalf("%s exited", command)
		default:
		}
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
	return p
}

// Log returns the server's output so far.
func (p *Process) Log() string {
	output, _ := os.ReadFile(p.log)
	return string(output)
}

// Signal sends the server a signal.
func (p *Process) Signal(signal os.Signal) {
	p.tb.Helper()
	must(p.tb, p.command.Process.Signal(signal))
}

// Kill ends the server and its children at once, as kill -9 does.
func (p *Process) Kill() {
	p.kill.Do(func() { _ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL) })
	<-p.exited
}
