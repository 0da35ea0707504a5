package store

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/url"
	"strings"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// summary is an entry without its text. It is never changed once it is in the index.
type summary struct {
	Code, Author string
	Time         time.Time
	Label        verdict.Label
	Blocked      bool

	ref      Ref
	decision Decision
	digest   string
	// plainCode and lowerAuthor are what a search compares.
	plainCode, lowerAuthor string
	link, site, post       string
	// repeats is shared by the entries with one text, and edits by those of one post, if it has a name.
	repeats, edits *group
}

// heading is the part of an [entry] that goes into its summary. Every record is read at each start,
// and to decode their texts would take longer than all the rest.
type heading struct {
	Format int `json:"format"`
	Report struct {
		Time    time.Time `json:"time"`
		Verdict struct {
			ID    string        `json:"id"`
			Label verdict.Label `json:"label"`
		} `json:"verdict"`
		Blocked bool   `json:"blocked"`
		Digest  string `json:"digest"`
		Post    string `json:"post"`
		Link    string `json:"link"`
		Author  string `json:"author"`
	} `json:"report"`
	Decision Decision `json:"decision"`
	Erased   []uint64 `json:"erased"`
}

// lenient accepts the JSON that the rest of the store does, so that no record escapes an erasure.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// skim decodes a heading, or a part of one, in a single pass. It reports whether it could.
func skim(data []byte, into any) bool { return json.Unmarshal(data, into, lenient) == nil }

func (h *heading) summary(ref Ref) *summary {
	r := &h.Report
	s := &summary{
		Code: r.Verdict.ID, Author: r.Author, Time: r.Time, Label: r.Verdict.Label, Blocked: r.Blocked,
		ref: ref, decision: h.Decision, plainCode: plainCode(r.Verdict.ID), lowerAuthor: strings.ToLower(r.Author),
		digest: r.Digest, link: r.Link, post: r.Post,
	}
	if link, err := url.Parse(r.Link); err == nil {
		s.site = link.Host
	}
	return s
}
