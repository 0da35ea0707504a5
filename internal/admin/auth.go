package admin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/verdict"
)

const (
	cookieName = "byline_token"
	cookieAge  = 14 * 24 * 60 * 60
	// maxForm fits the largest text, with every byte escaped.
	maxForm = 3*verdict.MaxTextBytes + 4096
)

func bearer(r *http.Request) string {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

// api guards a route for programs. Every role may use those.
func (s *server) api(handle func(http.ResponseWriter, *http.Request, store.Token)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, err := s.Store.Authenticate(r.Context(), bearer(r))
		if err != nil {
			refuse(w, err)
			return
		}
		handle(w, r, token)
	})
}

func refuse(w http.ResponseWriter, err error) {
	if errors.Is(err, store.ErrNotFound) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeError(w, http.StatusUnauthorized, `send a valid token, as "Authorization: Bearer TOKEN"`)
		return
	}
	writeError(w, http.StatusServiceUnavailable, "tokens cannot be checked while NATS or JetStream is down")
}

// metrics are needed most while the store is down, so then a token counts that was good last time.
func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	secret := bearer(r)
	key := sha256.Sum256([]byte(secret))
	_, err := s.Store.Authenticate(r.Context(), secret)
	switch {
	case err == nil:
		s.scrapers.Store(key, true)
	case errors.Is(err, store.ErrNotFound):
		s.scrapers.Delete(key)
	}
	if _, known := s.scrapers.Load(key); !known {
		refuse(w, err)
		return
	}
	s.Metrics.ServeHTTP(w, r)
}

// public serves a page that needs no token.
func (s *server) public(handle func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		v := &visit{w: w, r: r}
		if err := handle(v); err != nil {
			s.fail(v, err)
		}
	})
}

// private serves a page to a token with the role, sent as a cookie or as a bearer token.
func (s *server) private(role store.Role, handle func(*visit) error) http.Handler {
	return s.public(func(v *visit) (err error) {
		secret, fromCookie := bearer(v.r), false
		if cookie, err := v.r.Cookie(cookieName); secret == "" && err == nil {
			secret, fromCookie = cookie.Value, true
		}
		v.User, err = s.Store.Authenticate(v.r.Context(), secret)
		if errors.Is(err, store.ErrNotFound) {
			v.User = store.Token{}
			form := loginPage{}
			if v.r.Method == http.MethodGet {
				form.Next = v.r.URL.RequestURI()
			}
			return v.render(http.StatusUnauthorized, "login", form)
		}
		if err != nil {
			return err
		}
		v.CSRF = formKey(secret)
		if !v.User.Role.Allows(role) {
			return problem{http.StatusForbidden, "This page needs a token with the role " + string(role) + "."}
		}
		if err := v.parseForm(); err != nil {
			return err
		}
		if fromCookie && v.r.Method == http.MethodPost && !hmac.Equal([]byte(v.r.PostFormValue("csrf")), []byte(v.CSRF)) {
			return problem{http.StatusForbidden, "This form is out of date. Go back, reload the page and try again."}
		}
		return handle(v)
	})
}

// formKey is a value that only a page served to this token can put in a form.
func formKey(secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("form"))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

type loginPage struct{ Next, Error string }

func (s *server) loginForm(v *visit) error { return v.render(http.StatusOK, "login", loginPage{}) }

func (s *server) login(v *visit) error {
	secret, next := strings.TrimSpace(v.r.PostFormValue("token")), v.r.PostFormValue("next")
	token, err := s.Store.Authenticate(v.r.Context(), secret)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return v.render(http.StatusUnauthorized, "login", loginPage{next, "That token is wrong, or has been revoked."})
	case err != nil:
		return err
	case !token.Role.Allows(store.Moderator):
		return v.render(http.StatusForbidden, "login", loginPage{next, "That token is for programs. Ask an admin for a moderator's."})
	}
	v.setCookie(secret, cookieAge)
	return v.redirect(ownPage(next).String())
}

func (s *server) logout(v *visit) error {
	v.setCookie("", -1)
	return v.redirect(root + "login")
}

func (v *visit) setCookie(secret string, age int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: secret, Path: root, MaxAge: age, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(v.r.Header.Get("Origin"), "https://"), // as it is behind a proxy with TLS
	})
}

// ownPage keeps a form from sending its user to another site.
func ownPage(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Path, root) || strings.Contains(u.Path, "..") {
		return &url.URL{Path: root}
	}
	return &url.URL{Path: u.Path, RawQuery: u.RawQuery}
}
