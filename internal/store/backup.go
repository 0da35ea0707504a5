package store

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/wire"
)

// backupLine is a line of a backup: the header, a message, or the end.
type backupLine struct {
	Backup  int             `json:"byline_backup,omitempty"`
	Subject string          `json:"subject,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	End     bool            `json:"end,omitempty"`
}

var backedUpBuckets = []string{wire.AppealsBucket, tokenBucket, countBucket}

// restorable leaves out word of erasures, which goes by sequences that a restore does not keep.
func restorable(subject string) bool {
	return slices.Contains([]string{wire.ReportSubject, waitingSubject, recordLog.subject, blockedLog.subject}, subject) ||
		slices.ContainsFunc(backedUpBuckets, func(bucket string) bool { return strings.HasPrefix(subject, "$KV."+bucket+".") })
}

// Backup writes the records, waiting posts, appeals, tokens and counts as JSON Lines, and returns
// how many it wrote. The store may be in use: a report on its way is written at least once.
func (s *Store) Backup(ctx context.Context, w io.Writer) (int, error) {
	streams := []string{ReportStream, WaitingStream, recordLog.stream, blockedLog.stream}
	for _, bucket := range backedUpBuckets {
		streams = append(streams, bucketStream(bucket))
	}
	buffered := bufio.NewWriter(w)
	out, written := json.NewEncoder(buffered), 0
	if err := out.Encode(backupLine{Backup: Format}); err != nil {
		return 0, err
	}
	for _, stream := range streams {
		for msg, err := range s.messages(ctx, stream) {
			if err == nil && restorable(msg.Subject) && json.Valid(msg.Data) {
				err = out.Encode(backupLine{Subject: msg.Subject, Data: msg.Data})
				written++
			}
			if err != nil {
				return 0, fmt.Errorf("back up %s: %w", stream, err)
			}
		}
	}
	return written, errors.Join(out.Encode(backupLine{End: true}), buffered.Flush())
}

// Restore reads a backup into a store without records, and returns how many messages it wrote. It
// checks the whole backup before it writes any.
func (s *Store) Restore(ctx context.Context, backup io.ReadSeeker) (int, error) {
	if err := readBackup(backup, func(backupLine) error { return nil }); err != nil {
		return 0, err
	}
	entries, _, err := s.indexed(ctx)
	if err != nil {
		return 0, err
	}
	if len(entries) > 0 {
		return 0, errors.New("the store already has records: restore into a new data folder")
	}
	if _, err := backup.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	written := 0
	err = readBackup(backup, func(line backupLine) error {
		written++
		_, err := s.publish(ctx, line.Subject, line.Data)
		return err
	})
	return written, err
}

func readBackup(r io.Reader, f func(backupLine) error) error {
	in := json.NewDecoder(r)
	var header backupLine
	if err := in.Decode(&header); err != nil || header.Backup == 0 {
		return errors.New("this is not a Byline backup")
	}
	if header.Backup > Format {
		return fmt.Errorf("the backup has format %d, but this release reads up to %d: upgrade Byline", header.Backup, Format)
	}
	for number := 2; ; number++ {
		var line backupLine
		switch err := in.Decode(&line); {
		case err != nil:
			return fmt.Errorf("the backup is damaged or cut short at line %d: %w", number, err)
		case line.End:
			return nil
		case !restorable(line.Subject):
			return fmt.Errorf("the backup is damaged at line %d: unknown subject %q", number, line.Subject)
		}
		if err := f(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}
