package admin

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/byline-gateway/byline/internal/store"
)

type dataPage struct {
	// Kind is "author" or "post", and Value names one.
	Kind, Value string
	Found       *store.Holdings
	Erased      bool
}

func (p dataPage) subject() store.Subject {
	if p.Kind == "post" {
		return store.Subject{Post: p.Value}
	}
	return store.Subject{Author: p.Value}
}

// Items counts what was found.
func (p dataPage) Items() int {
	return len(p.Found.Records) + len(p.Found.Waiting) + len(p.Found.Events)
}

func (v *visit) dataForm() (dataPage, error) {
	page := dataPage{Kind: v.r.PostFormValue("kind"), Value: strings.TrimSpace(v.r.PostFormValue("value"))}
	if page.Value == "" {
		return page, problem{http.StatusBadRequest, "Name an author or a post."}
	}
	return page, nil
}

func (s *server) holdings(v *visit) (dataPage, error) {
	page, err := v.dataForm()
	if err != nil {
		return page, err
	}
	found, err := s.Store.Export(v.r.Context(), page.subject())
	page.Found = &found
	return page, err
}

func (s *server) data(v *visit) error { return v.render(http.StatusOK, "data", dataPage{}) }

func (s *server) find(v *visit) error {
	page, err := s.holdings(v)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "data", page)
}

func (s *server) export(v *visit) error {
	page, err := s.holdings(v)
	if err != nil {
		return err
	}
	v.attach("byline-export.json", "application/json")
	out := json.NewEncoder(v.w)
	out.SetIndent("", "  ")
	return out.Encode(page.Found)
}

func (s *server) erase(v *visit) error {
	page, err := v.dataForm()
	if err != nil {
		return err
	}
	erased, err := s.Store.Erase(context.WithoutCancel(v.r.Context()), page.subject())
	if err != nil {
		return err
	}
	s.Logger.Info("erased an author's or a post's data", "by", v.User.Name, "items", erased)
	return v.render(http.StatusOK, "data", dataPage{Erased: true})
}

func (s *server) exportDecisions(v *visit) error {
	v.attach("decisions.jsonl", "application/jsonl")
	if err := s.Store.ExportDecisions(v.r.Context(), v.w); err != nil {
		// A download that breaks off cannot be mistaken for a whole one.
		s.Logger.Warn("the export of decisions failed", "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (v *visit) attach(name, contentType string) {
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}
