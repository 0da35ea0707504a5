package main

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/byline-gateway/byline/middleware"
)

//go:embed templates static
var files embed.FS

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"initial": func(name string) string { return strings.ToUpper(string([]rune(name)[0])) },
}).ParseFS(files, "templates/*.html"))

type site struct {
	board     *board
	reviewURL string
}

func (s *site) routes(e *echo.Echo) {
	e.StaticFS("/static", echo.MustSubFS(files, "static"))
	e.GET("/", s.index)
	e.GET("/threads/:id", s.show)
	e.POST("/threads", s.start)
	e.POST("/threads/:id/replies", s.reply)
}

func (s *site) start(c echo.Context) error {
	title := strings.TrimSpace(c.FormValue("title"))
	if title == "" {
		return c.String(http.StatusBadRequest, "A thread needs a title.")
	}
	return s.save(c, 0, title)
}

func (s *site) reply(c echo.Context) error {
	t, err := s.thread(c)
	if err != nil {
		return err
	}
	return s.save(c, t.ID, "")
}

// save is all that a handler has to do with Byline: read the verdict, and say where the post went.
func (s *site) save(c echo.Context, threadID int, title string) error {
	author, body := cmp.Or(strings.TrimSpace(c.FormValue("name")), "Guest"), c.FormValue("body")
	if strings.TrimSpace(body) == "" {
		return c.String(http.StatusBadRequest, "A post needs some text.")
	}
	p := s.board.add(post{Thread: threadID, Author: author, Body: body, Verdict: middleware.Verdict(c)}, title)
	link := fmt.Sprintf("/threads/%d#post-%d", p.Thread, p.ID)
	middleware.Saved(c.Request().Context(), middleware.Receipt{Post: strconv.Itoa(p.ID), Link: link, Author: author})

	if moderating(c) {
		link = strings.Replace(link, "#", "?view=moderator#", 1)
	}
	return c.Redirect(http.StatusSeeOther, link)
}

// moderating stands in for a login. Only moderators may see verdicts.
func moderating(c echo.Context) bool { return c.QueryParam("view") == "moderator" }

func (s *site) thread(c echo.Context) (thread, error) {
	threads := s.board.threads()
	id, err := strconv.Atoi(c.Param("id"))
	if err != nil || id < 1 || id > len(threads) {
		return thread{}, echo.ErrNotFound
	}
	return threads[id-1], nil
}

type page struct {
	Title, Path string
	Threads     []thread
	Moderator   bool
	ReviewURL   string
}

func (s *site) index(c echo.Context) error {
	threads := s.board.threads()
	slices.Reverse(threads)
	return s.render(c, "index.html", "Threads", threads)
}

func (s *site) show(c echo.Context) error {
	t, err := s.thread(c)
	if err != nil {
		return err
	}
	return s.render(c, "thread.html", t.Title, []thread{t})
}

func (s *site) render(c echo.Context, name, title string, threads []thread) error {
	var html bytes.Buffer
	if err := pages.ExecuteTemplate(&html, name, page{title, c.Request().URL.Path, threads, moderating(c), s.reviewURL}); err != nil {
		return err
	}
	return c.HTMLBlob(http.StatusOK, html.Bytes())
}
