//go:build cluster && linux

package endtoend

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/byline-gateway/byline/internal/natstest"
)

var (
	bylinePath = flag.String("byline", "../../bin/byline", "the byline program")
	natsPath   = flag.String("nats-server", "../../bin/nats-server", "the nats-server program")
)

// process is a program that a check has started. It is killed when the check ends.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}
}

func startProcess(t *testing.T, name string, args ...string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p := &process{t, exec.Command(name, args...), make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // terminate reads the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if output, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s:\n%s", p.cmd, output[max(0, len(output)-2000):])
		}
	})
	return p
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// terminate sends SIGTERM, and expects a clean exit.
func (p *process) terminate() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	if <-p.exited; !p.cmd.ProcessState.Success() {
		p.t.Errorf("after SIGTERM: %v", p.cmd.ProcessState)
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// cluster is a nats-server process, which scorer processes join.
type cluster struct {
	t              *testing.T
	address, store string
	nats           *process
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t, address: freeAddress(t), store: t.TempDir()}
	c.startNATS()
	return c
}

func (c *cluster) url() string { return "nats://" + c.address }

func (c *cluster) startNATS() {
	c.t.Helper()
	host, port, _ := net.SplitHostPort(c.address)
	c.nats = startProcess(c.t, *natsPath, "--addr", host, "--port", port, "--jetstream", "--store_dir", c.store)
	natstest.Eventually(c.t, "NATS listens", func() bool {
		conn, err := net.Dial("tcp", c.address)
		return err == nil && conn.Close() == nil
	})
}

// scorerProcess is `byline scorer`, held to one core.
type scorerProcess struct {
	*process
	admin string
}

// startScorer returns when the scorer is ready. Cores are counted from 0 among those that the check may use.
func (c *cluster) startScorer(core int, flags ...string) scorerProcess {
	c.t.Helper()
	admin := freeAddress(c.t)
	args := []string{"--cpu-list", cpuNumber(c.t, core), *bylinePath, "scorer", "--nats", c.url(), "--admin", admin, "--device", "cpu"}
	s := scorerProcess{startProcess(c.t, "taskset", append(args, flags...)...), admin}
	natstest.Eventually(c.t, "the scorer is ready", s.ready)
	return s
}

func cpuNumber(t *testing.T, core int) string {
	t.Helper()
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || core >= allowed.Count() {
		t.Fatalf("the check needs %d cores, and has %d (error: %v)", core+1, allowed.Count(), err)
	}
	for cpu := 0; ; cpu++ {
		if allowed.IsSet(cpu) {
			if core--; core < 0 {
				return strconv.Itoa(cpu)
			}
		}
	}
}

func (s scorerProcess) get(path string) (body string, ok bool) {
	response, err := http.Get(fmt.Sprintf("http://%s%s", s.admin, path))
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return string(data), err == nil && response.StatusCode == http.StatusOK
}

func (s scorerProcess) ready() bool {
	_, ok := s.get("/readyz")
	return ok
}

// metric reads a metric that has no labels.
func (s scorerProcess) metric(name string) float64 {
	s.t.Helper()
	page, _ := s.get("/metrics")
	line := regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(page)
	if line == nil {
		s.t.Fatalf("the scorer does not export %s", name)
	}
	value, err := strconv.ParseFloat(line[1], 64)
	if err != nil {
		s.t.Fatal(err)
	}
	return value
}
