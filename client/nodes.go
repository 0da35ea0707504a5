package client

import (
	"slices"
	"sync"
)

const (
	// maxNodes bounds the list, which would otherwise grow with each restart of a scorer.
	maxNodes = 16
	// aloneAfter is how many replies in a row from one node show that it has no peer. With two
	// nodes, such a run has a chance of one in 30,000.
	aloneAfter = 16
)

// nodes remembers which scorers have answered, to know where to send a second try.
type nodes struct {
	mu     sync.Mutex
	recent []string // the latest to be heard comes first
	run    int      // replies in a row from recent[0]
}

func (n *nodes) heard(node string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.recent) > 0 && n.recent[0] == node {
		n.run++
		return
	}
	n.remove(node)
	n.recent = slices.Insert(n.recent[:min(len(n.recent), maxNodes-1)], 0, node)
	n.run = 1
}

// forget drops a node that is gone.
func (n *nodes) forget(node string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.remove(node)
}

func (n *nodes) remove(node string) {
	i := slices.Index(n.recent, node)
	if i == 0 {
		n.run = 0
	}
	if i >= 0 {
		n.recent = slices.Delete(n.recent, i, i+1)
	}
}

// next returns the latest node to be heard that has not been tried. If there is none it returns
// "", and whether the queue group could still hold a node that is not known.
func (n *nodes) next(tried []string) (node string, more bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, node := range n.recent {
		if !slices.Contains(tried, node) {
			return node, true
		}
	}
	return "", n.run < aloneAfter
}
