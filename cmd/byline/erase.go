package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/byline-gateway/byline/internal/store"
)

func init() {
	register("export", "Print what is held about an author or a post, or the moderators' decisions.", &exportCommand{})
	register("erase", "Erase what is held about an author or a post.", &eraseCommand{})
}

type subjectFlags struct {
	Author string `xor:"subject" required:"" placeholder:"NAME" help:"An author, as the review page names them."`
	Post   string `xor:"subject" required:"" placeholder:"POST" help:"A post, by its reference code or link."`
}

type exportCommand struct {
	subjectFlags
	Decisions bool `xor:"subject" required:"" help:"The texts that moderators called human or machine, as JSON Lines for train and calibrate."`
	storeFlags
}

func (*exportCommand) Help() string {
	return `Give one of --author, --post and --decisions.

Examples:

  byline export --author NAME > export.json
  byline export --decisions > decisions.jsonl`
}

func (c *exportCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		if c.Decisions {
			return s.ExportDecisions(ctx, os.Stdout)
		}
		held, err := s.Export(ctx, store.Subject(c.subjectFlags))
		if err != nil {
			return err
		}
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(held)
	})
}

type eraseCommand struct {
	subjectFlags
	storeFlags
}

func (*eraseCommand) Help() string {
	return `Give --author or --post. This overwrites records, decisions, waiting posts and undelivered events, and has the running scorers drop what they have cached. The forum's own copy, and backups, are not touched.

Examples:

  byline erase --author NAME
  byline erase --post K7QXA-M2PDE`
}

func (c *eraseCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		erased, err := s.Erase(ctx, store.Subject(c.subjectFlags))
		if err == nil {
			_, err = fmt.Println("Items erased:", erased)
		}
		return err
	})
}
