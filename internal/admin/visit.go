package admin

import (
	"bytes"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/byline-gateway/byline/internal/store"
)

// visit is one request for a page. The templates see its exported fields.
type visit struct {
	w http.ResponseWriter
	r *http.Request

	User store.Token
	CSRF string
	// Name is the page's template, and Page its data.
	Name string
	Page any
}

// Admin reports whether the user is an admin.
func (v *visit) Admin() bool { return v.User.Role == store.Admin }

var templates = sync.OnceValue(func() map[string]*template.Template {
	layout := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"ago":     humanize.Time,
		"number":  number,
		"postURL": func(code string) string { return root + "posts/" + url.PathEscape(code) },
	}).ParseFS(files, "templates/layout.html", "templates/card.html"))
	pages := map[string]*template.Template{}
	for _, name := range []string{"login", "problem", "list", "post", "trends", "try", "data", "tokens"} {
		pages[name] = template.Must(template.Must(layout.Clone()).ParseFS(files, "templates/"+name+".html"))
	}
	return pages
})

func number(n int) string { return humanize.Comma(int64(n)) }

func (v *visit) render(status int, name string, page any) error {
	v.Name, v.Page = name, page
	var body bytes.Buffer
	if err := templates()[name].Execute(&body, v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w) // The visitor has left.
	return nil
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

func (v *visit) parseForm() error {
	err := v.r.ParseForm()
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return problem{http.StatusRequestEntityTooLarge, "That is more text than Byline checks. The limit is 256 KiB."}
	}
	if err != nil {
		return problem{http.StatusBadRequest, "The form or the address could not be read."}
	}
	return nil
}

// problem is an error whose message is for the visitor.
type problem struct {
	Status  int
	Message string
}

func (p problem) Error() string { return p.Message }

func (s *server) fail(v *visit, err error) {
	p, ok := errors.AsType[problem](err)
	switch {
	case ok:
	case errors.Is(err, store.ErrNotFound):
		p = problem{http.StatusNotFound, "That is not here. It may have expired, or been erased."}
	default:
		// The pattern holds no reference code or name.
		s.Logger.Warn("a review page failed", "route", v.r.Pattern, "error", err)
		p = problem{http.StatusServiceUnavailable, "Byline cannot reach its records. Try again in a moment."}
	}
	if err := v.render(p.Status, "problem", p); err != nil {
		http.Error(v.w, p.Message, p.Status)
	}
}
