package wire

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// Reply is what a node sends to the reply subject of a [Request].
type Reply struct {
	// Node is the sender's id, for [NodeSubject].
	Node string `json:"node"`
	// Verdict is nil in a notice, which says only that the node is at work on the request.
	Verdict *verdict.Verdict `json:"verdict,omitempty"`
}

type versionedReply struct {
	Format int `json:"format"`
	Reply
}

// Marshal encodes the reply. It fails if the verdict holds a number that is not finite.
func (r Reply) Marshal() ([]byte, error) {
	data, err := json.Marshal(versionedReply{ScoreFormat, r})
	if err != nil {
		return nil, fmt.Errorf("encode reply: %w", err)
	}
	return data, nil
}

// ParseReply decodes a reply. It returns [ErrFormat] for one of another version.
func ParseReply(data []byte) (Reply, error) {
	var reply versionedReply
	if err := checkDecoded(json.Unmarshal(data, &reply), &reply.Format); err != nil {
		return Reply{}, err
	}
	return reply.Reply, nil
}

// NodeSubject takes what [ScoreSubject] takes, but reaches one node. A queue group picks a member
// at random, so a second try there could meet the same full or frozen node.
func NodeSubject(node string) string { return ScoreSubject + "." + node }

// NoticeTimes says when a node that has no verdict yet sends its first notice, and how often it
// sends more. A client that hears nothing for twice as long asks another node. Notices let it tell
// a frozen node from a long post, whose work it would otherwise double.
func NoticeTimes(timeLeft time.Duration) (first, every time.Duration) {
	first = min(max(timeLeft/16, 5*time.Millisecond), 250*time.Millisecond)
	return first, 4 * first
}
