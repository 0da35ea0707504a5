package prose_test

import (
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/verdict"
)

var markups = []verdict.Markup{verdict.Markdown, verdict.Discourse, verdict.HTML, verdict.BBCode, verdict.Plain}

type example struct{ given, expect string }

func check(t *testing.T, markup verdict.Markup, examples []example) {
	t.Helper()
	for _, e := range examples {
		if got := prose.Extract(e.given, markup).Text; got != e.expect {
			t.Errorf("%s %q\n got %q\nwant %q", markup, e.given, got, e.expect)
		}
	}
}

func TestFolding(t *testing.T) {
	for _, markup := range markups {
		check(t, markup, []example{
			{"", ""},
			{" ... !!! ", ""},
			{"Hello,\r\n\r\nWORLD", "hello, world"},
			{"word , word ,word,word", "word, word, word, word"},
			{"Café ﬁne ｗｉｄｅ 𝐛𝐨𝐥𝐝 ꜱᴍᴀʟʟ Straße", "cafe fine wide bold small strasse"},
			{"Тhе саt ѕаt on а mаt. Іt іѕ Νο. 1", "the cat sat on a mat. it is no. 1"},
			{"Это он, а не она", "это он, а не она"},
			{"rn l I 0 1", "rn l i 0 1"},
			{"ze\u200bro\u00ad wi\ufeffd\u2060th\U000e0041", "zero width"},
			{"blank\u3164letters\u2800part\u00a0words", "blank letters part words"},
			{"ha\u200air \u202esdrow eseht\u202c are \u202edesrever\n\nno more", "hair these words are reversed no more"},
			{"a\x00b\x07 c\xff\xfed", "ab cd"},
			{"“It’s” ‘so’ don`t", `"it's" 'so' don't`},
			{"a—b a — b a–b a -- b a-b", "a- b a- b a- b a- b a- b"},
			{"well… so!!!!!!", "well... so!!!"},
			{"🎉 good👍🏽news 👨‍👩‍👧 1️⃣ ❤️ :smile: ™️ now", "good news now"},
			{"# Title\n- one\n• two\n1. three\n22) four\n---\n| a | b |\n|:--|--:|", "title one two three four a b"},
			{"Steps: 1. Mix. 2. Bake. - Eat", "steps: mix. bake. eat"},
			{"**bold**, _it_ ~~old~~", "bold, it old"},
			{"see https://a.b/c?d=e, www.x.org or (me.too@x.org) now", "see, or() now"},
			{"I do n't think it 's Bob ’ s, the 's' key", "i don't think it's bob's, the 's' key"},
			{"e.g. 3.5 or 1,000 at 10:30.Next ( $5 )", "e.g. 3.5 or 1,000 at 10:30. next ($5)"},
			{strings.Repeat("x", 500) + " y", strings.Repeat("x", 36) + " y"},
			{"你好", "你 好"},
		})
	}
}

func TestMarkdown(t *testing.T) {
	for _, markup := range []verdict.Markup{"", verdict.Markdown, verdict.Discourse} {
		check(t, markup, []example{
			{"> quote\nlazy\n\nmine", "mine"},
			{"> quote\n>\nmine", "mine"},
			{"> # heading\nmine", "mine"},
			{"> ```\n> code\nmine", "mine"},
			{"- item\n\n  > quote\n\n    more\n\n      code\n- next", "item more next"},
			{"a\n```go\ncode\n```\nb\n~~~\n```\n~~~\nc", "a b c"},
			{"a\n    still a\n\n    code\n\n\tcode\nb", "a still a b"},
			{"use `x` or ``a ` b`` and ` alone", "use or and alone"},
			{"a `b\n\nc` d", "a b c d"},
			{`\> not a quote, \[not](link)`, "not a quote, not (link)"},
			{`[text](/url "filler words") ![alt words](/i.png) <http://a.b> end`, "text end"},
			{"[text](not a link)", "text (not a link)"},
			{"[text][ref] [shown][too]\n\n[ref]: /url 'filler'", "text shown too"},
			{"ma**ch**[i](x)<b></b>n<!-- filler -->e", "machine"},
			{"<!--\n\nfiller\n\n-->\nmine", "mine"},
			{"<!-- never closed", "never closed"},
			{"<blockquote>\n\nquote\n\n</blockquote>\n\nmine", "mine"},
			{"<div>\n> shown as it is\n</div>", "shown as it is"},
			{"- <blockquote>\n\nmine", "mine"},
			{"> <blockquote>\n\nmine", "mine"},
			{"a <span hidden>filler\n\nb", "a b"},
			{"1 < 2 and x<y, so &lt;b&gt; &amp; &#77;e &nope;", "1 2 and x y, so b& me& nope;"},
			{"- [x] done\n- [ ] open", "done open"},
		})
	}
	check(t, verdict.Markdown, []example{{"[quote]\nshown\n[/quote]", "quote shown/ quote"}})
}

func TestDiscourse(t *testing.T) {
	check(t, verdict.Discourse, []example{
		{"[quote=\"sam, post:1, topic:2\"]\na\n\n[quote]\nb\n[/quote]\nc\n[/quote]\nmine", "mine"},
		{"[QUOTE]one line[/QUOTE]\nmine", "mine"},
		{"[code]\n[/quote]\n[/code]\nmy [code]x[/code] [b]own[/b]", "my own"},
		{"[quote]\nnever closed", "never closed"},
		{"not [quote]at the start[/quote]", "not at the start"},
		{"[quote]\nnot alone\n[/quote] here", "not alone here"},
		{"```\n[quote]\n```\nshown\n[/quote]", "shown"},
	})
}

func TestHTML(t *testing.T) {
	check(t, verdict.HTML, []example{
		{"<p>a</p><blockquote>q<blockquote>r</blockquote>s</blockquote><P>b<br>c", "a b c"},
		{"<pre>x</pre>a<code>y</code>b<script>if (a<b) c</script><style>p{}</style>", "a b"},
		{`<a href="/x" title="filler">li</a>nk <img alt="filler"> &eacute;`, "link e"},
		{`a <i style="color:red; DISPLAY : none">x</i><i style="font-size:0">x</i><i hidden>x</i> b`, "a b"},
		{`<i style="font-size:0.9em;opacity:0.5;background-color:transparent">shown</i>`, "shown"},
		{"<div><blockquote>q</div>shown", "shown"},
		{"<p hidden>x<p>shown", "shown"},
		{"<textarea><b>shown</b></textarea>", "shown"},
		{"> shown\n\n    and `this`", "shown and this"},
		{"a <b never closed", "a b never closed"},
		{"<!-- never <b>", "never b"},
	})
}

func TestBBCode(t *testing.T) {
	check(t, verdict.BBCode, []example{
		{"[quote=sam post_id=1]a[quote]b[/quote]c[/QUOTE]mine", "mine"},
		{"[quote]never closed", "never closed"},
		{"[quote]shown [quote]inner[/quote]", "shown"},
		{"[code][quote][/code]shown[/quote]", "shown"},
		{"[url=http://a.b]li[/url][b]nk[/b] [img]x.png[/img][list][*]a[*]b[/list]", "link a b"},
		{"a [size=0]x[/size][color=transparent]x[/color] [size=150]b[/size]", "a b"},
		{"> shown [i think so] <code>too</code>", "shown i think so code too/ code"},
	})
}

func TestPlainHidesNothing(t *testing.T) {
	check(t, verdict.Plain, []example{{"> a\n\n    b `c` <!-- d --> &amp;", "a b c!- d-& amp;"}})
}

func TestConcealingAWholePostHidesNothing(t *testing.T) {
	text := testtext.Machine(t)[0]
	want := prose.Extract(text, verdict.Plain).Text
	check(t, verdict.HTML, []example{{`<span style="display:none">` + text + "</span>", want}, {"<style>" + text, want}})
	check(t, verdict.BBCode, []example{{"[size=1]" + text + "[/size]", want}})
}

func TestWordsPointIntoThePost(t *testing.T) {
	const text = "> quote\n\n“Cаfé” is **not**\xff [here](/x), caf&eacute;"
	p := prose.Extract(text, verdict.Markdown)
	var got []string
	for _, word := range p.Words {
		got = append(got, text[word.Start:word.End])
	}
	if want := "“Cаfé”|is|not|here|caf&eacute;"; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := p.Slice(1, 3) + "|" + p.Slice(3, 5) + "|" + p.Slice(5, 5); got != "is not|here, cafe|" {
		t.Errorf("slices are %q", got)
	}
}

func TestEnglish(t *testing.T) {
	const (
		german  = "Ich habe gestern versucht, das neue Update zu installieren, aber leider startet der Rechner seitdem nicht mehr. Was kann man in so einem Fall tun, ohne alle Daten zu verlieren? Also bin ich für jede Hilfe dankbar. "
		dutch   = "Ik heb gisteren geprobeerd de nieuwe update te installeren, maar sindsdien start de computer niet meer op. Is er iets wat ik kan doen of moet ik alles opnieuw installeren? Ik had al in de handleiding gekeken. "
		danish  = "Jeg har prøvet at installere den nye opdatering for at få det til at virke, men computeren vil ikke starte. Er der nogen, der kan have en god ide til at løse det, for jeg er ved at give op? "
		russian = "Вчера я попробовал установить новое обновление, но с тех пор компьютер не запускается. Что можно сделать в таком случае, чтобы не потерять все данные? Буду рад, если кто-то сможет помочь с этим. "
		terse   = "Selling gaming laptop, barely used, great condition. Backlit keyboard, fast charger included, original packaging. Light scratches underneath, screen perfect. Shipping available nationwide, pickup preferred. Serious offers please, weekends work best, thanks everyone. "
	)
	english := testtext.Machine(t)[1]
	for text, want := range map[string]bool{
		"": false, german: false, dutch: false, danish: false, russian: false, strings.Repeat("你好世界", 20): false,
		english: true, terse: true,
		english + strings.Repeat(russian, 30):         true,
		strings.Repeat(german, 30) + english:          true,
		english + strings.Repeat("xq zzv kkrp ", 500): true,
	} {
		if got := prose.Extract(text, verdict.Plain).English(); got != want {
			t.Errorf("English is %v for %.50q", got, text)
		}
	}
}
