package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/byline-gateway/byline/internal/store"
)

func init() {
	register("backup", "Write records, waiting posts, appeals and tokens to a file.", &backupCommand{})
	register("restore", "Read a backup into a new data folder or NATS cluster.", &restoreCommand{})
}

type backupCommand struct {
	File string `arg:"" type:"path" help:"The file to write, or - for standard output. It holds post text, so only its owner can read it."`
	storeFlags
}

func (*backupCommand) Help() string {
	return `byline serve may be running or not.

Example:

  byline backup byline-backup.jsonl --data-dir /var/lib/byline`
}

func (c *backupCommand) Run(ctx context.Context) error {
	// The rename would put a plain file in the place of /dev/stdout.
	if info, err := os.Lstat(c.File); c.File != "-" && err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name one, or - for standard output", c.File)
	}
	return c.withStore(ctx, func(s *store.Store) error {
		if c.File == "-" {
			_, err := s.Backup(ctx, os.Stdout)
			return err
		}
		// A backup that fails leaves the last one as it was.
		partial, err := os.CreateTemp(filepath.Dir(c.File), ".byline-backup-*")
		if err != nil {
			return err
		}
		written, err := s.Backup(ctx, partial)
		if err = errors.Join(err, partial.Sync(), partial.Close()); err == nil {
			err = os.Rename(partial.Name(), c.File)
		}
		if err != nil {
			return errors.Join(err, os.Remove(partial.Name()))
		}
		_, err = fmt.Println("Items written:", written)
		return err
	})
}

type restoreCommand struct {
	File string `arg:"" type:"existingfile" help:"A file that byline backup wrote."`
	storeFlags
}

func (*restoreCommand) Help() string {
	return `Refuses a store that has records already. What was erased or revoked after the backup comes back.

Example:

  byline restore byline-backup.jsonl --data-dir /var/lib/byline`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	return c.withNewStore(ctx, func(s *store.Store) error {
		restored, err := s.Restore(ctx, file)
		if err == nil {
			_, err = fmt.Println("Items restored:", restored)
		}
		return err
	})
}
