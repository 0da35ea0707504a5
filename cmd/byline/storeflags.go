package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/embedded"
	"github.com/byline-gateway/byline/internal/store"
)

// storeFlags name the store of a serve command, which need not be running. Whoever can read its
// data folder, or use its NATS servers, needs no token.
type storeFlags struct {
	dataDirFlag
	natsFlags
}

// withStore calls use with a store that is there already.
func (f storeFlags) withStore(ctx context.Context, use func(*store.Store) error) error {
	// In a mistyped folder, an erasure would find nothing and call that a success.
	if _, err := os.Stat(filepath.Join(f.dir(), embedded.StoreDir)); f.NATS == "" && err != nil {
		return fmt.Errorf("no Byline data can be read: %w; give the --data-dir or --nats of byline serve", err)
	}
	return f.withNewStore(ctx, use)
}

// withNewStore calls use with a store that it makes if need be.
func (f storeFlags) withNewStore(ctx context.Context, use func(*store.Store) error) error {
	conn, disconnect, err := f.connect()
	if err != nil {
		return err
	}
	defer disconnect()
	s, err := store.New(conn)
	if err == nil {
		err = s.CreateMissing(ctx)
	}
	if err != nil {
		return fmt.Errorf("NATS with JetStream cannot be used: %w", cmp.Or(conn.LastError(), err))
	}
	working, done := context.WithCancel(ctx)
	defer done()
	go showTraffic(working, conn)
	return errors.Join(use(s), conn.Flush())
}

// showTraffic tells of long work, until ctx ends.
func showTraffic(ctx context.Context, conn *nats.Conn) {
	for began, tick := time.Now(), time.Tick(5*time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			stats := conn.Stats()
			fmt.Fprintf(os.Stderr, "%s: %d MB read, %d MB written\n", time.Since(began).Round(time.Second), stats.InBytes/1e6, stats.OutBytes/1e6)
		}
	}
}

func (f storeFlags) connect() (conn *nats.Conn, disconnect func(), err error) {
	logger := warnings()
	if config := f.config(); config.URL != "" {
		config.Logger = logger
		c, err := client.Connect(config)
		if err != nil {
			return nil, nil, err
		}
		return c.Conn(), c.Close, nil
	}
	if owner := f.owner(); owner != 0 && os.Geteuid() == 0 {
		// A server started here would leave files that only root can read. The owner's may be running.
		if conn, err = embedded.Dial(f.dir()); err != nil {
			return nil, nil, fmt.Errorf("%s belongs to user %d: run this as that user, with sudo -u '#%[2]d'", f.dir(), owner)
		}
		return conn, conn.Close, nil
	}
	server, err := embedded.Start(embedded.Config{DataDir: f.dir(), NoListener: true, Logger: logger})
	if errors.Is(err, embedded.ErrInUse) {
		if conn, err = embedded.Dial(f.dir()); err != nil {
			return nil, nil, fmt.Errorf("%s is %w, which does not answer: %w", f.dir(), embedded.ErrInUse, err)
		}
		return conn, conn.Close, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if conn, err = server.Connect(); err != nil {
		server.Close()
		return nil, nil, err
	}
	return conn, func() { conn.Close(); server.Close() }, nil
}

// owner is the user whose files the data folder holds, or 0 if there is no such folder yet.
func (f storeFlags) owner() uint32 {
	for _, path := range []string{filepath.Join(f.dir(), embedded.StoreDir), f.dir()} {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			return stat.Uid
		}
	}
	return 0
}
