package admin

import (
	"errors"
	"net/http"
	"strings"

	"github.com/byline-gateway/byline/internal/store"
)

type tokensPage struct {
	Tokens []store.Token
	// Name and Secret are those of the token that has just been made.
	Name, Secret string
	Error        string
}

func (s *server) showTokens(v *visit, status int, page tokensPage) (err error) {
	if page.Tokens, err = s.Store.Tokens(v.r.Context()); err != nil {
		return err
	}
	return v.render(status, "tokens", page)
}

func (s *server) tokens(v *visit) error { return s.showTokens(v, http.StatusOK, tokensPage{}) }

func (s *server) createToken(v *visit) error {
	name := strings.TrimSpace(v.r.PostFormValue("name"))
	secret, err := s.Store.CreateToken(v.r.Context(), name, store.Role(v.r.PostFormValue("role")))
	if errors.Is(err, store.ErrTokenExists) || errors.Is(err, store.ErrTokenInvalid) {
		return s.showTokens(v, http.StatusBadRequest, tokensPage{Error: err.Error()})
	}
	if err != nil {
		return err
	}
	s.Logger.Info("made a token", "name", name, "by", v.User.Name)
	return s.showTokens(v, http.StatusOK, tokensPage{Name: name, Secret: secret})
}

func (s *server) revokeToken(v *visit) error {
	name := v.r.PostFormValue("name")
	if name == v.User.Name {
		return problem{http.StatusBadRequest, "You are signed in with that token. Revoke it from another admin's, so that one is left."}
	}
	if err := s.Store.RevokeToken(v.r.Context(), name); err != nil {
		return err
	}
	s.Logger.Info("revoked a token", "name", name, "by", v.User.Name)
	return v.redirect(root + "tokens")
}
