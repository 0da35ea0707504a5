package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
)

type field int

const (
	fieldText field = iota
	fieldID
	fieldLabel
	fieldModel
	fieldFamily
	fieldDomain
	fieldSource
	fieldPrompt
	fieldGroup
	fieldAttack
	fieldCreated
	fieldCount
)

// fieldNames lists the names that each field goes by. Of two in one row, the earlier counts.
var fieldNames = [fieldCount][]string{
	fieldText:   {"text", "raw", "comment_content", "post_content", "body", "content", "message", "comment"},
	fieldID:     {"id", "comment_id", "post_id"},
	fieldLabel:  {"label", "generated"},
	fieldModel:  {"model"},
	fieldFamily: {"family"},
	fieldDomain: {"domain"},
	fieldSource: {"source"},
	fieldPrompt: {"prompt", "question", "prompt_name", "topic_title", "post_title", "title"},
	fieldGroup:  {"group", "prompt_id", "topic_id"},
	fieldAttack: {"attack"},
	fieldCreated: {
		"created", "created_at", "created_utc", "comment_date_gmt", "comment_date", "post_date_gmt", "post_date",
		"date_gmt", "date", "timestamp",
	},
}

// column is a known name: the field that it fills, and how strong its claim is (above 0).
type column struct {
	field field
	rank  int
}

var columns = func() map[string]column {
	known := map[string]column{}
	for f, names := range fieldNames {
		for i, name := range names {
			known[name] = column{field(f), len(names) - i}
			known[foldName(name)] = known[name]
		}
	}
	return known
}()

// columnNamed returns the zero column for a name that is not known.
func columnNamed(name string) column {
	if c, ok := columns[name]; ok {
		return c
	}
	return columns[foldName(name)]
}

// foldName makes "Created At", "createdAt" and "created_at" the same.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '\uFEFF' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

var errNoText = errors.New(`has no "text" field`)

// row holds the fields of a line or an object as they were written.
type row struct {
	values [fieldCount]string
	ranks  [fieldCount]int
}

func (r *row) set(c column, value string) {
	if c.rank > r.ranks[c.field] {
		r.values[c.field], r.ranks[c.field] = value, c.rank
	}
}

func (r *row) get(f field) string { return strings.TrimSpace(r.values[f]) }

// record also returns what was wrong with the row's label or date, if anything.
func (r *row) record() (Record, error) {
	record := Record{
		ID: r.get(fieldID), Text: r.values[fieldText], Model: r.get(fieldModel), Domain: r.get(fieldDomain),
		Source: r.get(fieldSource), Prompt: r.get(fieldPrompt), Group: r.get(fieldGroup), Attack: r.get(fieldAttack),
	}
	if record.Group == "" {
		record.Group = strconv.FormatUint(xxhash.Sum64String(cmp.Or(record.Prompt, record.Text)), 16)
	}
	var labelErr, dateErr error
	record.Label, labelErr = parseLabel(r.get(fieldLabel), record.Model)
	record.Created, dateErr = parseDate(r.get(fieldCreated))
	if record.Family = strings.ToLower(r.get(fieldFamily)); r.ranks[fieldFamily] == 0 || record.Family == "" && record.Label == Human {
		record.Family = familyOf(record)
	}
	return record, cmp.Or(labelErr, dateErr)
}

// output hands one file's records and bad rows to the caller. Its methods return errStopped once the
// caller wants no more.
type output struct {
	file   string
	strict bool
	yield  func(Record, error) bool
}

func (o *output) text(line int, r *row) error {
	record, err := r.record()
	if err != nil && o.strict {
		return o.bad(line, err)
	}
	record.File, record.Line = o.file, line
	return o.send(record, nil)
}

func (o *output) bad(line int, cause error) error {
	return o.send(Record{File: o.file, Line: line}, &RowError{File: o.file, Line: line, Err: fmt.Errorf("the row %w", cause)})
}

func (o *output) send(record Record, err error) error {
	if !o.yield(record, err) {
		return errStopped
	}
	return nil
}
