package prose

import (
	"regexp"
	"strings"
)

var (
	// bbOmitted hold what is not the author's prose.
	bbOmitted = setOf("quote code img attachment flash youtube media")
	bbBlocks  = setOf("list * li ul ol center left right table tr td th hr spoiler details poll")
	bbInline  = setOf("b i u s url email color size font sub sup")

	bbConcealing = regexp.MustCompile(`(?i)^\[(?:size="?0*[0-1]?"?|color="?transparent"?)\]$`)
)

// bbTag is a BBCode tag at src[start:end].
type bbTag struct {
	name       string
	closing    bool
	start, end int
}

// bbTagAt reads the tag that starts at src[start] and ends before limit, if it is one that forums know.
func (r *reader) bbTagAt(start, limit int) (tag bbTag, ok bool) {
	const longestName = len("attachment")
	src := r.src[:limit]
	i := start + 1
	if tag.closing = i < limit && src[i] == '/'; tag.closing {
		i++
	}
	nameStart := i
	for i < limit && i-nameStart <= longestName && (isLetter(src[i]) || src[i] == '*') {
		i++
	}
	tag.name = strings.ToLower(src[nameStart:i])
	if i == limit || !bbOmitted[tag.name] && !bbBlocks[tag.name] && !bbInline[tag.name] {
		return tag, false
	}
	if src[i] != ']' {
		// Only "=value" and " name=value" are attributes: "[i think so]" is text.
		length := r.search(src[i:], func(string) int {
			if end := r.tagEnds.next(r.src, i, "]\n"); end < limit {
				return end - i
			}
			return -1
		})
		if tag.closing || length < 0 || src[i+length] != ']' || src[i] != '=' && src[i] != ' ' ||
			r.equals.next(r.src, i, "=") >= i+length {
			r.fuel -= max(length, 0)
			return tag, false
		}
		i += length
	}
	tag.start, tag.end = start, i+1
	return tag, true
}

// lookahead remembers a stretch of the post in which a search found nothing. Many tags can share
// one end, and must not each pay for the way there.
type lookahead struct{ from, to int }

// next returns the place of the first of chars from src[i] on, or len(src).
func (l *lookahead) next(src string, i int, chars string) int {
	if i < l.from || i >= l.to {
		l.from, l.to = i, len(src)
		if n := strings.IndexAny(src[i:], chars); n >= 0 {
			l.to = i + n
		}
	}
	return l.to
}

// bbcode reads the post as BBCode. A tag that is never closed hides nothing.
func (r *reader) bbcode() {
	tags := r.bbTags()
	closers := pairTags(tags)
	at := 0
	for i := 0; i < len(tags); i++ {
		tag := tags[i]
		r.text(at, tag.start)
		if !bbInline[tag.name] {
			r.newline()
		}
		if closers[i] > 0 && (bbOmitted[tag.name] || bbConcealing.MatchString(r.src[tag.start:tag.end]) && r.conceals()) {
			i = closers[i]
		}
		at = tags[i].end
	}
	r.text(at, len(r.src))
}

func (r *reader) bbTags() []bbTag {
	var tags []bbTag
	for at := 0; ; {
		i := strings.IndexByte(r.src[at:], '[')
		if i < 0 {
			return tags
		}
		at += i + 1
		if tag, ok := r.bbTagAt(at-1, len(r.src)); ok {
			tags = append(tags, tag)
			at = tag.end
		}
	}
}

// pairTags gives the index of the tag that closes each tag, or 0. Tags within code are not tags.
func pairTags(tags []bbTag) []int {
	closers := make([]int, len(tags))
	lastCodeCloser := -1
	for i, tag := range tags {
		if tag.closing && tag.name == "code" {
			lastCodeCloser = i
		}
	}
	open := map[string][]int{}
	for i, tag := range tags {
		stack := open[tag.name]
		switch {
		case len(open["code"]) > 0 && (tag.name != "code" || !tag.closing):
		case !tag.closing && (tag.name != "code" || i < lastCodeCloser):
			open[tag.name] = append(stack, i)
		case tag.closing && len(stack) > 0:
			closers[stack[len(stack)-1]] = i
			open[tag.name] = stack[:len(stack)-1]
		}
	}
	return closers
}

// discourseBlocks maps the start of each [quote] and [code] block to its end. Discourse shows one
// only if its tags have their lines to themselves, or are the two ends of one line.
func (r *reader) discourseBlocks() map[int]int {
	var tags []bbTag
	for start, end := range lines(r.src) {
		line := strings.TrimSpace(r.src[start:end])
		if !strings.HasPrefix(line, "[") {
			continue
		}
		start += strings.IndexByte(r.src[start:end], '[')
		end = start + len(line)
		tag, ok := r.bbTagAt(start, end)
		if !ok || tag.name != "quote" && tag.name != "code" {
			continue
		}
		if tag.end == end {
			tags = append(tags, tag)
		} else if i := strings.Index(strings.ToLower(r.src[tag.end:end]), "[/"+tag.name+"]"); !tag.closing && i >= 0 &&
			tag.end+i+len(tag.name)+len("[/]") == end {
			tags = append(tags, tag, bbTag{name: tag.name, closing: true, end: end})
		}
	}
	blocks := map[int]int{}
	for i, closer := range pairTags(tags) {
		if closer > 0 {
			blocks[tags[i].start] = tags[closer].end
		}
	}
	return blocks
}
