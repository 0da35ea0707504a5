package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

const minWords = 50

// post is a text, and another answer to its prompt that a machine wrote.
type post struct {
	dataset.Record
	textB string
}

// choosePosts draws up to n posts, human and machine by turns, from the prompts that both answered.
func choosePosts(path string, n int) ([]post, error) {
	var records []dataset.Record
	answers, answeredByHuman := map[string][]dataset.Record{}, map[string]bool{}
	for r, err := range dataset.Read(path) {
		if err != nil {
			return nil, err
		}
		if r.Prompt == "" || r.Attack != "" || len(prose.Extract(r.Text, verdict.Markdown).Words) < minWords {
			continue
		}
		if records = append(records, r); r.Label == dataset.Machine {
			answers[r.Group] = append(answers[r.Group], r)
		} else {
			answeredByHuman[r.Group] = true
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	byLabel := map[string][]post{}
	for _, r := range records {
		others := answers[r.Group]
		if i := slices.IndexFunc(others, func(b dataset.Record) bool { return b.Text != r.Text }); i >= 0 && answeredByHuman[r.Group] {
			byLabel[r.Label] = append(byLabel[r.Label], post{r, others[i].Text})
		}
	}
	var posts []post
	for i := range min(n/2, len(byLabel[dataset.Human]), len(byLabel[dataset.Machine])) {
		posts = append(posts, byLabel[dataset.Human][i], byLabel[dataset.Machine][i])
	}
	if len(posts) < invertedPosts {
		return nil, fmt.Errorf("%s gives %d posts with a prompt and a Text B, and %d are needed", path, len(posts), invertedPosts)
	}
	return posts, nil
}
