package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nats-io/nats.go/jetstream"
)

// Role says what a token may do.
type Role string

// The roles. Each may do all that the one before it may.
const (
	// Service may read metrics and score texts.
	Service Role = "service"
	// Moderator may read records and decide on them.
	Moderator Role = "moderator"
	// Admin may manage tokens, export and erase, and sees the guess at the model family.
	Admin Role = "admin"
)

var roles = []Role{Service, Moderator, Admin}

// Allows reports whether r may do what the needed role may.
func (r Role) Allows(needed Role) bool { return slices.Index(roles, r) >= slices.Index(roles, needed) }

// Errors of [Store.CreateToken].
var (
	ErrTokenExists  = errors.New("a token has that name already")
	ErrTokenInvalid = errors.New("a token needs a name of 1 to 64 printable characters, and the role service, moderator or admin")
)

const secretPrefix = "byline_"

// Token is a named right of access. Its secret is not stored.
type Token struct {
	Format  int       `json:"format"`
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Created time.Time `json:"created"`
	// Hash is the SHA-256 of the secret, which is random and so needs no slow hash.
	Hash []byte `json:"hash"`
}

// Matches reports whether secret is this token's.
func (t Token) Matches(secret string) bool {
	sum := sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(sum[:], t.Hash) == 1
}

func tokenKey(name string) string { return base64.RawURLEncoding.EncodeToString([]byte(name)) }

func validName(name string) bool {
	return name != "" && utf8.ValidString(name) && utf8.RuneCountInString(name) <= 64 &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

// CreateToken returns the secret of a new token. It cannot be read again.
func (s *Store) CreateToken(ctx context.Context, name string, role Role) (string, error) {
	if !validName(name) || !slices.Contains(roles, role) {
		return "", ErrTokenInvalid
	}
	bucket, err := s.bucket(ctx, tokenBucket)
	if err != nil {
		return "", err
	}
	secret := secretPrefix + tokenKey(name) + "." + rand.Text()
	sum := sha256.Sum256([]byte(secret))
	data, err := json.Marshal(Token{Format: Format, Name: name, Role: role, Created: time.Now().UTC(), Hash: sum[:]})
	if err != nil {
		return "", err
	}
	if _, err = bucket.Create(ctx, tokenKey(name), data); errors.Is(err, jetstream.ErrKeyExists) {
		return "", fmt.Errorf("%w: %s", ErrTokenExists, name)
	}
	if err != nil {
		return "", err
	}
	return secret, nil
}

// FirstToken makes a token named admin in a store that has never had one, and else returns "".
func (s *Store) FirstToken(ctx context.Context) (string, error) {
	stream, err := s.stream(ctx, bucketStream(tokenBucket))
	if err != nil || stream.CachedInfo().State.LastSeq > 0 {
		return "", err
	}
	secret, err := s.CreateToken(ctx, "admin", Admin)
	if errors.Is(err, ErrTokenExists) {
		return "", nil // Another gateway started at the same time.
	}
	return secret, err
}

func bucketStream(bucket string) string { return "KV_" + bucket }

// Authenticate returns the token with this secret, or [ErrNotFound].
func (s *Store) Authenticate(ctx context.Context, secret string) (Token, error) {
	key, _, _ := strings.Cut(strings.TrimPrefix(secret, secretPrefix), ".")
	name, err := base64.RawURLEncoding.DecodeString(key)
	if err != nil {
		return Token{}, ErrNotFound
	}
	token, err := s.token(ctx, string(name))
	if err == nil && !token.Matches(secret) {
		return Token{}, ErrNotFound
	}
	return token, err
}

func (s *Store) token(ctx context.Context, name string) (Token, error) {
	if !validName(name) {
		return Token{}, ErrNotFound
	}
	bucket, err := s.bucket(ctx, tokenBucket)
	if err != nil {
		return Token{}, err
	}
	stored, err := bucket.Get(ctx, tokenKey(name))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return Token{}, ErrNotFound
	}
	if err != nil {
		return Token{}, err
	}
	var token Token
	err = json.Unmarshal(stored.Value(), &token)
	return token, err
}

// RevokeToken ends the token with this name at once, or returns [ErrNotFound].
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	if _, err := s.token(ctx, name); err != nil {
		return fmt.Errorf("token %q: %w", name, err)
	}
	bucket, err := s.bucket(ctx, tokenBucket)
	if err != nil {
		return err
	}
	return bucket.Delete(ctx, tokenKey(name))
}

// Tokens lists the tokens, oldest first.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	var tokens []Token
	for msg, err := range s.messages(ctx, bucketStream(tokenBucket)) {
		if err != nil {
			return nil, err
		}
		var token Token
		if json.Unmarshal(msg.Data, &token) == nil { // A revoked token leaves an empty message.
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}
