package train

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// progressInterval is the time between two lines of progress.
const progressInterval = 20 * time.Second

// progress reports long work as whole lines, which read as well in a log file as on a terminal.
type progress struct {
	log          io.Writer
	name         string
	first, total int
	began        time.Time

	mutex sync.Mutex
	done  int
	shown time.Time
}

// newProgress starts at first of total steps. A total of 0 means that it is not known.
func newProgress(log io.Writer, name string, first, total int) *progress {
	now := time.Now()
	return &progress{log: log, name: name, first: first, total: total, done: first, began: now, shown: now.Add(-progressInterval * 3 / 4)}
}

// add counts one more step. It may be called from many goroutines.
func (p *progress) add() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.set(p.done+1, "")
}

// set records the steps done so far.
func (p *progress) set(done int, detail string) {
	p.done = done
	if time.Since(p.shown) < progressInterval {
		return
	}
	p.shown = time.Now()
	line := fmt.Sprintf("%s: %d", p.name, done)
	if p.total > 0 {
		left := time.Since(p.began) / time.Duration(max(1, done-p.first)) * time.Duration(p.total-done)
		line += fmt.Sprintf(" of %d, %s left", p.total, left.Round(time.Second))
	}
	fmt.Fprintln(p.log, strings.TrimSuffix(line+", "+detail, ", "))
}
