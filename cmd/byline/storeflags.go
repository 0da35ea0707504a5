package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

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
	return errors.Join(use(s), conn.Flush())
}

func (f storeFlags) connect() (conn *nats.Conn, disconnect func(), err error) {
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if config := f.config(); config.URL != "" {
		config.Logger = logger
		c, err := client.Connect(config)
		if err != nil {
			return nil, nil, err
		}
		return c.Conn(), c.Close, nil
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
