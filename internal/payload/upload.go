package payload

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/byline-gateway/byline/verdict"
)

// Spool keeps uploads on disk while their posts are judged, since a post's text may follow its files.
type Spool struct {
	// MaxUpload and MaxTotal cap one upload and all that wait at once, in bytes.
	MaxUpload, MaxTotal int64

	used atomic.Int64
}

// upload is the rest of a large body. Whoever reads it, [Payload.Hold] or the app, also
// feeds a parser, so the fields are found even when nothing can be spooled.
type upload struct {
	source io.Reader
	feed   *io.PipeWriter
	parsed chan struct{}
	found  collector
	search *mentions
	merged bool

	// replay is what Hold has taken from source.
	replay  io.Reader
	release func()
}

// startUpload runs parse on the body. If there is a search, that gets all of it, wherever parse stops.
func startUpload(head []byte, source io.Reader, search *mentions, parse func(*collector, io.Reader)) *upload {
	rest, feed := io.Pipe()
	u := &upload{source: source, feed: feed, parsed: make(chan struct{}), search: search, replay: io.MultiReader()}
	go func() {
		defer close(u.parsed)
		defer func() { _ = rest.Close() }()
		body := io.MultiReader(bytes.NewReader(head), rest)
		if search == nil {
			parse(&u.found, body)
			return
		}
		parse(&u.found, io.TeeReader(body, search))
		_, _ = io.Copy(search, body) // The app gets the same error.
	}()
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	if n, err := u.replay.Read(p); n > 0 {
		return n, nil
	} else if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return u.pull(p)
}

// pull reads from the source and feeds the parser, if that is still listening.
func (u *upload) pull(p []byte) (int, error) {
	n, err := u.source.Read(p)
	if n > 0 {
		_, _ = u.feed.Write(p[:n])
	}
	if err != nil {
		u.feed.CloseWithError(err)
		u.source = failed{err}
	}
	return n, err
}

// Pending reports whether the body's fields are still unknown. They become known through
// [Payload.Hold], or through [Payload.Finish] once the app has read the body.
func (p *Payload) Pending() bool { return p.upload != nil && !p.upload.merged }

// Hold reads the rest of a pending body into an unnamed file in dir. If there is no room, the
// payload stays pending, with a Problem; the error is the disk's. Body is whole either way.
func (p *Payload) Hold(spool *Spool, dir string) error {
	if !p.Pending() {
		return nil
	}
	problem, err := p.upload.spill(spool, dir)
	if problem == "" {
		p.merge()
	} else {
		p.MayHide = p.upload.search != nil
	}
	p.Problem = cmp.Or(p.Problem, problem)
	return err
}

func (u *upload) spill(spool *Spool, dir string) (verdict.Reason, error) {
	file, err := os.CreateTemp(dir, "byline-upload-")
	if err != nil {
		return verdict.Overloaded, err
	}
	// Without a name, the file does not outlive a crash. Windows removes it only once it is closed.
	unnamed := os.Remove(file.Name()) == nil
	var (
		reserved, written int64
		unwritten         []byte
	)
	u.release = func() {
		_ = file.Close()
		if !unnamed {
			_ = os.Remove(file.Name())
		}
		spool.used.Add(-reserved)
	}
	defer func() {
		u.replay = io.MultiReader(io.NewSectionReader(file, 0, written), bytes.NewReader(unwritten))
	}()
	for buffer := make([]byte, 128<<10); ; {
		n, readErr := u.pull(buffer)
		unwritten = buffer[:n]
		reserved += int64(n)
		total := spool.used.Add(int64(n))
		switch {
		case readErr != nil || u.stopped():
			return "", nil
		case reserved > spool.MaxUpload:
			return verdict.TooLarge, nil
		case total > spool.MaxTotal:
			return verdict.Overloaded, nil
		}
		n, err = file.Write(unwritten)
		written, unwritten = written+int64(n), unwritten[n:]
		if err != nil {
			return verdict.Overloaded, err
		}
	}
}

func (u *upload) stopped() bool {
	select {
	case <-u.parsed:
		return true
	default:
		return false
	}
}

func (p *Payload) merge() {
	u := p.upload
	_ = u.feed.Close()
	<-u.parsed
	p.Fields, u.merged = append(p.Fields, u.found.fields...), true
	p.Problem = cmp.Or(u.found.problem, p.Problem)
	p.MayHide = u.search != nil && u.search.found && p.Problem != ""
}

// Finish adds the fields of a pending body, as far as the app has read it, and frees the spool.
// Calling it again does nothing.
func (p *Payload) Finish() {
	if p.Pending() {
		p.Problem = ""
		p.merge()
	}
	if u := p.upload; u != nil && u.release != nil {
		u.release()
		u.release = nil
	}
}
