package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/byline-gateway/byline/internal/store"
)

func init() {
	register("token", "Make, list or revoke the tokens of the review page and the API.", &tokenCommand{})
}

type tokenCommand struct {
	Action string     `arg:"" enum:"create,list,revoke" help:"create, list or revoke."`
	Name   string     `arg:"" optional:"" help:"Name of the token. Decisions are recorded under it."`
	Role   store.Role `enum:"moderator,admin,service" default:"moderator" help:"Role of a new token: moderator, admin, or service (the API and metrics only)."`
	storeFlags
}

func (*tokenCommand) Help() string {
	return `This needs no token, so it is also the way back in after one is lost. byline serve may be running or not.

Example:

  byline token revoke admin
  byline token create admin --role admin`
}

func (c *tokenCommand) Validate() error {
	if (c.Name == "") != (c.Action == "list") {
		return errors.New("create and revoke take a name, and list takes none")
	}
	return nil
}

func (c *tokenCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		switch c.Action {
		case "revoke":
			return s.RevokeToken(ctx, c.Name)
		case "create":
			secret, err := s.CreateToken(ctx, c.Name, c.Role)
			if err == nil {
				_, err = fmt.Println(secret)
			}
			return err
		}
		tokens, err := s.Tokens(ctx)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tROLE\tMADE")
		for _, t := range tokens {
			fmt.Fprintf(table, "%s\t%s\t%s\n", t.Name, t.Role, t.Created.Format(time.DateOnly))
		}
		return table.Flush()
	})
}
