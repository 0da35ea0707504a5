// Package embedded runs a NATS server, with JetStream under a data folder, inside this process.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// StoreDir is the folder of JetStream's files, within the data folder.
const StoreDir = server.JetStreamStoreDir

// ErrInUse means that another process has the data folder.
var ErrInUse = errors.New("in use by another Byline process")

const (
	repairInterval = 5 * time.Second
	probeBytes     = 1 << 20
	// syncInterval bounds what a power cut can take. JetStream acknowledges a message before it is on
	// the disk, and would else wait two minutes.
	syncInterval = 5 * time.Second
)

// Config says where the server keeps its files and where it listens.
type Config struct {
	DataDir string
	// Listen is a host and port. Default: a free port on loopback.
	Listen string
	// Hosts are further names by which other machines reach a listener that is not on loopback.
	Hosts []string
	// NoListener is for a command that needs the files for a moment, while nothing else has them.
	NoListener bool
	Logger     *slog.Logger
}

// Server is a running NATS server. Clients need its secret, and beyond loopback also TLS.
type Server struct {
	config Config
	nats   *server.Server
	log    *logger
	access access
	lock   *flock.Flock
	stop   context.CancelFunc
	done   sync.WaitGroup

	announced atomic.Bool
}

// Start starts the server. Trouble with the disk is no error: messages still flow, and JetStream
// is tried again until it works.
func Start(config Config) (*Server, error) {
	s := &Server{config: config, lock: flock.New(filepath.Join(config.DataDir, "lock")), stop: func() {}}
	if err := s.start(); err != nil {
		s.Close()
		return nil, err
	}
	failing := s.repair(false)
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.done.Go(func() {
		for tick := time.Tick(repairInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				failing = s.repair(failing)
			}
		}
	})
	return s, nil
}

func (s *Server) start() error {
	if err := s.claim(); err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(s.config.Listen, "127.0.0.1:0"))
	if err != nil {
		return fmt.Errorf("NATS listener: %w", err)
	}
	s.access = loadAccess(s.config.DataDir)
	options := &server.Options{
		Host:          "0.0.0.0",
		Port:          cmp.Or(address.Port, server.RANDOM_PORT),
		Authorization: s.access.secret,
		DontListen:    s.config.NoListener,
		NoSigs:        true,
		SyncInterval:  syncInterval,
	}
	s.access.host = "localhost"
	if address.IP != nil && !address.IP.IsUnspecified() {
		options.Host, s.access.host = address.IP.String(), address.IP.String()
	}
	if !address.IP.IsLoopback() {
		host, _, _ := net.SplitHostPort(s.config.Listen)
		if options.TLSConfig, err = s.access.secure(append([]string{host}, s.config.Hosts...)); err != nil {
			return fmt.Errorf("certificate of the NATS listener: %w", err)
		}
	}
	if s.nats, err = server.NewServer(options); err != nil {
		return fmt.Errorf("NATS server: %w", err)
	}
	s.log = &logger{Logger: s.config.Logger.With("part", "nats")}
	s.nats.SetLogger(s.log, false, false)
	if s.nats.Start(); s.config.NoListener {
		return nil
	}
	bound, ok := s.nats.Addr().(*net.TCPAddr)
	if !ok {
		return fmt.Errorf("NATS server: %s; choose another address with --nats-listen", s.log.fatalError())
	}
	s.access.port = strconv.Itoa(bound.Port)
	return nil
}

// claim keeps a second server from writing the same files.
func (s *Server) claim() error {
	if err := os.MkdirAll(s.config.DataDir, 0o700); err != nil {
		return fmt.Errorf("data folder: %w", err)
	}
	locked, err := s.lock.TryLock()
	if err == nil && !locked {
		err = ErrInUse
	}
	if err != nil {
		return fmt.Errorf("data folder %s: %w", s.config.DataDir, err)
	}
	return nil
}

// repair gets JetStream going, and reports whether it is still failing. After a failed write,
// JetStream stops itself or the stream until it is started anew.
func (s *Server) repair(wasFailing bool) bool {
	if !wasFailing && s.nats.JetStreamEnabled() && !s.log.writeFailed.Load() {
		return false
	}
	err := s.restartJetStream()
	if err != nil && !wasFailing {
		s.config.Logger.Error("cannot write to the data folder: posts are scored, but records wait", "error", err)
	} else if err == nil && wasFailing {
		s.config.Logger.Info("the data folder can be written again")
	}
	return err != nil
}

func (s *Server) restartJetStream() error {
	if err := s.claim(); err != nil {
		return err
	}
	// On a disk that is still full, a restart would read every file again for nothing.
	if s.nats.JetStreamEnabled() {
		probe := filepath.Join(s.config.DataDir, "probe")
		if err := errors.Join(os.WriteFile(probe, make([]byte, probeBytes), 0o600), os.Remove(probe)); err != nil {
			return err
		}
	}
	if err := s.nats.ShutdownJetStream(); err != nil {
		return err
	}
	s.log.writeFailed.Store(false)
	var err error
	if s.announced.Load() {
		err = s.access.save(s.config.DataDir)
	}
	// The streams have their own caps. Limits taken from the free space would keep them from
	// opening on a disk that has since filled.
	return errors.Join(err, s.nats.EnableJetStream(&server.JetStreamConfig{
		StoreDir: s.config.DataDir, MaxStore: 1 << 40, MaxMemory: 1 << 30, Strict: true,
	}))
}

// Announce writes the files with which other processes join. They take that to mean that all is
// ready, so it comes last. If the files cannot be written, they are tried again with JetStream.
func (s *Server) Announce() {
	err := s.access.save(s.config.DataDir)
	if s.announced.Store(true); err != nil {
		s.log.writeFailed.Store(true)
	}
}

// Connect returns an in-process connection.
func (s *Server) Connect() (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.nats), nats.Token(s.access.secret), nats.MaxReconnects(-1))
}

// Addr is the listener's host and port.
func (s *Server) Addr() string { return s.nats.Addr().String() }

// Close stops the server and gives up the data folder.
func (s *Server) Close() {
	s.stop()
	s.done.Wait()
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	_ = s.lock.Close() // The lock ends with the process anyway.
}
