package main

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// board stands in for the forum's database. Threads and posts are numbered from 1.
type board struct {
	mu     sync.Mutex
	titles []string
	posts  []post
}

type post struct {
	ID, Thread   int
	Author, Body string
	Time         time.Time
	Verdict      verdict.Verdict
	Decision     verdict.Decision
}

type thread struct {
	ID    int
	Title string
	Posts []post
}

// add saves a post. If it names no thread, it starts one with the title.
func (b *board) add(p post, title string) post {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p.Thread == 0 {
		b.titles = append(b.titles, title)
		p.Thread = len(b.titles)
	}
	p.ID, p.Time = len(b.posts)+1, time.Now()
	b.posts = append(b.posts, p)
	return p
}

// threads returns a copy of the threads, oldest first.
func (b *board) threads() []thread {
	b.mu.Lock()
	defer b.mu.Unlock()
	threads := make([]thread, len(b.titles))
	for i, title := range b.titles {
		threads[i] = thread{ID: i + 1, Title: title}
	}
	for _, p := range b.posts {
		threads[p.Thread-1].Posts = append(threads[p.Thread-1].Posts, p)
	}
	return threads
}

// update applies an event. It names the post as the handler did, in its receipt.
func (b *board) update(_ context.Context, event verdict.Event) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.posts, func(p post) bool { return strconv.Itoa(p.ID) == event.Post }); i >= 0 {
		b.posts[i].Verdict, b.posts[i].Decision = event.Verdict, event.Decision
	}
	return nil
}

// Flagged reports whether the post should get a moderator's look.
func (p post) Flagged() bool { return p.Verdict.Flagged() && p.Decision != verdict.DecidedHuman }

type passage struct {
	Text   string
	Marked bool
}

// Passages cuts the body at the verdict's spans, which are in order and count bytes of the body.
func (p post) Passages() (passages []passage) {
	at := 0
	for _, span := range p.Verdict.Spans {
		if p.Flagged() && at <= span.Start && span.End <= len(p.Body) {
			passages = append(passages, passage{p.Body[at:span.Start], false}, passage{p.Body[span.Start:span.End], true})
			at = span.End
		}
	}
	return append(passages, passage{p.Body[at:], false})
}

// Flags counts the thread's flagged posts.
func (t thread) Flags() (n int) {
	for _, p := range t.Posts {
		if p.Flagged() {
			n++
		}
	}
	return n
}
