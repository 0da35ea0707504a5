package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/byline-gateway/byline/internal/wire"
)

// Shred overwrites the messages in JetStream's files. Those that are gone already are no error.
func (s *Store) Shred(ctx context.Context, refs ...Ref) error {
	for batch := range slices.Chunk(refs, batchSize) {
		erased := map[string][]uint64{}
		for _, ref := range batch {
			if err := s.shred(ctx, ref); err != nil {
				return fmt.Errorf("erase from %s: %w", ref.Stream, err)
			}
			erased[ref.Stream] = append(erased[ref.Stream], ref.Sequence)
		}
		for _, log := range logs {
			if sequences := erased[log.stream]; sequences != nil {
				if _, err := s.publish(ctx, log.subject+erasedSuffix, entry{Format: Format, Erased: sequences}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Store) shred(ctx context.Context, ref Ref) error {
	stream, err := s.stream(ctx, ref.Stream)
	if err != nil {
		return err
	}
	if err = stream.SecureDeleteMsg(ctx, ref.Sequence); err != nil {
		if held, checkErr := s.Holds(ctx, ref); checkErr == nil && !held {
			return nil
		}
	}
	return err
}

// Sweep overwrites expired records. On a quiet forum they would else stay on disk, dropped but
// readable, for as long as it takes to fill a block. Overwriting is slow, so a burst of them is
// left to JetStream, which deletes the blocks that they filled.
func (s *Store) Sweep(ctx context.Context) error {
	const maxSwept = 200
	entries, retention, err := s.indexed(ctx)
	if err != nil {
		return err
	}
	var expired []Ref
	for _, e := range entries {
		if time.Since(e.Time) > retention && len(expired) < maxSwept {
			expired = append(expired, e.ref)
		}
	}
	if err := s.Shred(ctx, expired...); err != nil {
		return err
	}
	appeals, err := s.bucket(ctx, wire.AppealsBucket)
	if err != nil {
		return err
	}
	return appeals.PurgeDeletes(ctx)
}
