package scorer

import "sync"

const (
	// maxHeldBytes caps the memory of the requests that a node has yet to answer.
	maxHeldBytes = 128 << 20
	// requestOverhead stands for a request's goroutine, and so caps their number too.
	requestOverhead = 16 << 10
)

type holdResult int

const (
	nowHeld holdResult = iota
	// heldAlready means that a client which heard nothing has asked the same node again.
	heldAlready
	noRoom
)

// holding is the set of requests that a node has yet to answer, by reply subject.
type holding struct {
	mu     sync.Mutex
	sizes  map[string]int
	bytes  int
	closed bool
	open   sync.WaitGroup
}

func newHolding() *holding { return &holding{sizes: map[string]int{}} }

// add takes a request if it fits. Late work gets half the room, to leave the rest to live posts.
func (h *holding) add(replyTo string, size int, late bool) holdResult {
	size += requestOverhead
	room := maxHeldBytes
	if late {
		room /= 2
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, ok := h.sizes[replyTo]; ok {
		return heldAlready
	}
	if h.closed || h.bytes+size > room {
		return noRoom
	}
	h.sizes[replyTo] = size
	h.bytes += size
	h.open.Add(1)
	return nowHeld
}

func (h *holding) remove(replyTo string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bytes -= h.sizes[replyTo]
	delete(h.sizes, replyTo)
	h.open.Done()
}

func (h *holding) count() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return int64(len(h.sizes))
}

// close takes no more requests, and waits until all are removed.
func (h *holding) close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.open.Wait()
}
