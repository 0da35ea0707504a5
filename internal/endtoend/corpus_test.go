//go:build speed || cluster

package endtoend

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

var corpusPath = flag.String("corpus", "", "file or folder of texts that are labelled human and machine")

// corpus is the texts that Byline scores (30 words and more, English), shuffled and without repeats.
type corpus struct{ human, machine []verdict.Post }

func readCorpus(t *testing.T) corpus {
	t.Helper()
	if *corpusPath == "" {
		t.Fatal("name the texts with -corpus (with make: TEXTS=FOLDER)")
	}
	var c corpus
	sets := map[string]*[]verdict.Post{dataset.Human: &c.human, dataset.Machine: &c.machine}
	seen := map[string]bool{}
	for record, err := range dataset.Read(*corpusPath) {
		if err != nil {
			t.Fatal(err)
		}
		set, p := sets[record.Label], prose.Extract(record.Text, verdict.Markdown)
		if set != nil && len(p.Words) >= prose.MinWords && p.English() && !seen[p.Text] {
			seen[p.Text] = true
			*set = append(*set, verdict.Post{Text: record.Text})
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, set := range [][]verdict.Post{c.human, c.machine} {
		random.Shuffle(len(set), func(i, j int) { set[i], set[j] = set[j], set[i] })
	}
	if len(c.forumMix()) == 0 {
		t.Fatalf("%s has %d human and %d machine texts that can be scored", *corpusPath, len(c.human), len(c.machine))
	}
	return c
}

// forumMix has nine human posts and one machine post in every ten.
func (c corpus) forumMix() (posts []verdict.Post) {
	for i := range min(len(c.human)/9, len(c.machine)) {
		posts = append(append(posts, c.human[9*i:9*i+9]...), c.machine[i])
	}
	return posts
}
