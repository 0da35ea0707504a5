package middleware

import "github.com/byline-gateway/byline/verdict"

// Route is one way in which posts reach the app. Only Path and Text are needed.
//
// Fields are named alike for queries, forms, multipart bodies and JSON; a nested one is written
// "post.raw". Some settings are templates, in which {path.NAME}, {field.NAME}, {json.PATH},
// {header.NAME}, {match.NAME}, {session.name} and {page.PATH} stand for parts of the request
// and of the app's answer, and " || " separates alternatives. docs/configuration.md has the details.
type Route struct {
	// Name lets this route change the preset's route of the same name: the settings that are given
	// replace the preset's.
	Name string `yaml:"name"`
	// Methods defaults to POST, PUT and PATCH.
	Methods []string `yaml:"methods"`
	// Path is a pattern such as "/threads/:id/replies". ":name" matches one segment, "a|b" either
	// word, and a final "*" any number of segments.
	Path string `yaml:"path"`
	// When limits the route to requests in which each of these fields has a value that its regular
	// expression matches. Named groups become {path.NAME}.
	When map[string]string `yaml:"when"`

	// Text names the fields that hold the post.
	Text []string `yaml:"text"`
	// Title names the fields that may hold the thread's title, which becomes the post's prompt.
	Title []string `yaml:"title"`
	// Markup, Mode, Rates and Refusal default to those of the [Config].
	Markup  verdict.Markup `yaml:"markup"`
	Mode    Mode           `yaml:"mode"`
	Rates   verdict.Rates  `yaml:"rates"`
	Refusal Refusal        `yaml:"refusal"`

	// Visibility decides who may read a post. The first rule that applies counts.
	Visibility []Visibility `yaml:"visibility"`
	// Public says that anyone may read the posts to which no Visibility rule applies. Default: they
	// count as private, so they are judged, but never stored, reviewed or sent to an LLM.
	Public bool `yaml:"public"`

	// Accepted lists the answers which mean that the app saved the post. Default: 201, 202, 204, a
	// 200 with JSON that has no "error" or "errors", or a 302 or 303 that does not lead to a login.
	// A call of [Saved] always counts.
	Accepted []Answer `yaml:"accepted"`
	// SavedOnly says that nothing but a call of [Saved] means that the app saved the post.
	SavedOnly bool `yaml:"-"`
	// Post, Link and Author are templates for the fields of a [Receipt].
	Post   string `yaml:"post"`
	Link   string `yaml:"link"`
	Author string `yaml:"author"`
	// Page is a template for a public JSON page about the saved post, for an app whose answer says
	// too little. {page.PATH} is a value on it.
	Page string `yaml:"page"`
}

// Visibility is a rule that says who may read a post. It has either Is or Ask.
type Visibility struct {
	// If limits the rule to requests in which these fields have one of these "|"-separated values,
	// however the request is read.
	If map[string]string `yaml:"if"`
	// Unless names fields in whose presence the app ignores those in If.
	Unless []string `yaml:"unless"`
	// Is is "public" or "private". Private posts are skipped.
	Is string `yaml:"is"`
	// Ask is a template for the page that an anonymous reader would ask for; [Config.Anonymous] says
	// what the answer means. The rule applies if all that the template names is there.
	Ask string `yaml:"ask"`
	// Title is a template for the thread's title in that answer.
	Title string `yaml:"title"`
}

// Answer describes a response of the app. All that is set must hold.
type Answer struct {
	Status []int `yaml:"status"`
	// Location and Body are regular expressions. Named groups become {match.NAME}.
	Location string `yaml:"location"`
	Body     string `yaml:"body"`
	// JSON is a path, such as "post.id", that has a value in the body.
	JSON string `yaml:"json"`
}

// Anonymous says what the answers to a [Visibility.Ask] mean. After any other answer, a post's
// visibility is unknown.
type Anonymous struct {
	// Public defaults to a 200.
	Public []Answer `yaml:"public"`
	// Private has no default, because a wrong guess would leave posts unchecked.
	Private []Answer `yaml:"private"`
}

// Session is a way to ask the app who is posting, with the poster's own Cookie and Authorization
// headers. A poster cannot forge the answer.
type Session struct {
	// Ask is the page to ask for. It must answer 200.
	Ask string `yaml:"ask"`
	// Body is a regular expression that the page must match. Named groups become {match.NAME}.
	Body string `yaml:"body"`
	// Name and Role are templates for the member's name and role in the answer.
	Name string `yaml:"name"`
	Role string `yaml:"role"`
}

// Refusal is the platform's own kind of error. The zero value is an HTML page that gives the draft
// back, or {"error": "..."} for clients that send or ask for JSON.
type Refusal struct {
	// Status defaults to 422 for a machine post, 400, 413 or 503 for one that could not be checked.
	Status int `yaml:"status"`
	// JSON is the body, with {message} in a string. {message%} has its percent signs escaped.
	JSON string `yaml:"json"`
}
