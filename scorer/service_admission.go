package scorer

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

const (
	// lull is the most work for each worker, its own included, at which late work starts.
	lull = 50 * time.Millisecond
	// liveShare is the part of a live post's time that the work ahead may take. The rest allows for
	// posts that come after it, and take turns with it.
	liveShare = 2.0 / 3

	// bytesPerWindow turns the size of a text into a rough count of its windows.
	bytesPerWindow = 300
	// maxWeight caps the windows that a post counts for. Posts take turns at the encoder, so a very
	// long one holds the others up no more than a fairly long one does.
	maxWeight = 8

	// firstWindowCost is assumed until the node has measured its own.
	firstWindowCost = 3 * time.Millisecond
	// costMemory is about how many posts the measure remembers.
	costMemory = 16
	// minEncodeTime tells a post that was encoded from one that a cache answered.
	minEncodeTime = 300 * time.Microsecond

	// A post that has run for overdueFactor times its cost, and for minOverdue, is waiting for an
	// LLM and not for a worker. It no longer counts.
	overdueFactor = 10
	minOverdue    = 250 * time.Millisecond
)

// claim is one post's share of the workers. The lock of admission guards what changes in it.
type claim struct {
	windows int
	left    time.Duration
	// late work has time to wait for a lull. A live post is refused rather than kept waiting.
	late bool

	granted chan struct{} // for late work in line
	active  bool
	began   time.Time
	served  time.Duration // admission.served when it began
	overdue *time.Timer
}

func newClaim(textBytes int, left time.Duration, late bool) *claim {
	return &claim{windows: 1 + textBytes/bytesPerWindow, left: left, late: late}
}

func (c *claim) weight() int { return min(c.windows, maxWeight) }

// admission lets posts start only if the work that is under way can be done in their time. It
// learns what a window costs as it goes, since that depends on the model, the device and whatever
// else the machine is doing.
type admission struct {
	workers int
	closed  chan struct{}

	mu         sync.Mutex
	running    int
	weight     int // of the running posts
	line       list.List
	lineLength int // in windows
	windowCost time.Duration
	// served is a clock that tells how much of a worker's time each running post has had. It slows
	// down when there are more posts than workers.
	served time.Duration
	ticked time.Time
}

func newAdmission(workers int) *admission {
	return &admission{workers: workers, closed: make(chan struct{}), windowCost: firstWindowCost, ticked: time.Now()}
}

// try starts a post if there is room for it now.
func (a *admission) try(c *claim) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.fits(c) || c.late && a.line.Len() > 0 {
		return false
	}
	a.start(c)
	return true
}

// wait starts late work when its turn comes. It refuses a live post at once, and late work too if
// the line is too long for its time.
func (a *admission) wait(ctx context.Context, c *claim) bool {
	a.mu.Lock()
	if !c.late || a.timeFor(a.lineLength+c.weight()) > c.left {
		a.mu.Unlock()
		return false
	}
	c.granted = make(chan struct{})
	place := a.line.PushBack(c)
	a.lineLength += c.windows
	a.startWaiting()
	a.mu.Unlock()

	select {
	case <-c.granted:
	case <-ctx.Done():
	case <-a.closed:
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !c.began.IsZero() {
		return true
	}
	a.leaveLine(place)
	a.startWaiting()
	return false
}

// release ends a post that had started, and learns from how long it took.
func (a *admission) release(c *claim, v verdict.Verdict) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.overdue != nil {
		c.overdue.Stop()
	}
	if c.active {
		a.learn(c, v)
		a.end(c)
	}
}

// close sends away the late work that is in line, for other nodes to do.
func (a *admission) close() { close(a.closed) }

// fits counts the newcomer twice, so that long posts always leave room for a shorter one.
func (a *admission) fits(c *claim) bool {
	allowed := lull
	if !c.late {
		allowed = time.Duration(liveShare * float64(c.left))
	}
	return a.running < a.workers || a.timeFor(a.weight+2*c.weight()) <= allowed
}

func (a *admission) timeFor(windows int) time.Duration {
	return time.Duration(windows) * a.windowCost / time.Duration(a.workers)
}

func (a *admission) start(c *claim) {
	a.tick()
	a.running++
	a.weight += c.weight()
	c.active, c.began, c.served = true, a.ticked, a.served
	if limit := max(minOverdue, overdueFactor*time.Duration(c.windows)*a.windowCost); limit < c.left {
		c.overdue = time.AfterFunc(limit, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			if c.active {
				a.end(c)
			}
		})
	}
}

func (a *admission) end(c *claim) {
	a.tick()
	a.running--
	a.weight -= c.weight()
	c.active = false
	a.startWaiting()
}

func (a *admission) startWaiting() {
	for place := a.line.Front(); place != nil && a.fits(place.Value.(*claim)); place = a.line.Front() {
		c := a.leaveLine(place)
		a.start(c)
		close(c.granted)
	}
}

func (a *admission) leaveLine(place *list.Element) *claim {
	c := a.line.Remove(place).(*claim)
	a.lineLength -= c.windows
	return c
}

func (a *admission) tick() {
	now := time.Now()
	a.served += now.Sub(a.ticked) * time.Duration(a.workers) / time.Duration(max(a.running, a.workers))
	a.ticked = now
}

func (a *admission) learn(c *claim, v verdict.Verdict) {
	a.tick()
	cost := (a.served - c.served) / time.Duration(c.windows)
	switch {
	case a.ticked.Sub(c.began) < minEncodeTime, v.Reference == verdict.Screen, v.Reference == verdict.Generated:
		return
	case v.Label == verdict.Unscored && v.Reason != verdict.Timeout:
		return
	case !v.Final() && a.ticked.Sub(c.began) > c.left/2:
		// A post that was cut short shows only the least that its windows cost, and on a node with
		// idle workers not even that: it was waiting for something else.
		if cost < a.windowCost || a.running <= a.workers {
			return
		}
	}
	// One post that met a stall must not close the door.
	a.windowCost += (min(cost, 4*a.windowCost) - a.windowCost) / costMemory
}
