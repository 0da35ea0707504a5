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
	mu       sync.Mutex
	requests map[string]heldRequest
	bytes    int
	closed   bool
	open     sync.WaitGroup
}

type heldRequest struct{ size, asked int }

func newHolding() *holding { return &holding{requests: map[string]heldRequest{}} }

// add takes a request if it fits. Late work gets half the room, to leave the rest to live posts.
func (h *holding) add(replyTo string, size int, late bool) holdResult {
	size += requestOverhead
	room := maxHeldBytes
	if late {
		room /= 2
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if held, ok := h.requests[replyTo]; ok {
		h.requests[replyTo] = heldRequest{held.size, held.asked + 1}
		return heldAlready
	}
	if h.closed || h.bytes+size > room {
		return noRoom
	}
	h.requests[replyTo] = heldRequest{size, 1}
	h.bytes += size
	h.open.Add(1)
	return nowHeld
}

// finish removes a request, and then answers it as often as it was asked: a client waits for an
// answer to each try, and may send the next as soon as it has one.
func (h *holding) finish(replyTo string, answer func()) {
	defer h.open.Done()
	h.mu.Lock()
	held := h.requests[replyTo]
	h.bytes -= held.size
	delete(h.requests, replyTo)
	h.mu.Unlock()
	for range held.asked {
		answer()
	}
}

func (h *holding) count() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return int64(len(h.requests))
}

// close takes no more requests, and waits until all are answered.
func (h *holding) close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.open.Wait()
}
