package middleware

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/presets"
	"github.com/byline-gateway/byline/internal/yamlconf"
	"github.com/byline-gateway/byline/verdict"
)

// DefaultBudget is how long a post waits for its verdict by default.
const DefaultBudget = 200 * time.Millisecond

// Mode says what happens to a request.
type Mode string

// The modes.
const (
	// Off leaves a route unguarded.
	Off Mode = "off"
	// Observe lets the request go on at once. The post is judged once the app has saved it.
	Observe Mode = "observe"
	// Annotate lets the request go on with its verdict.
	Annotate Mode = "annotate"
	// Block is [Annotate], but refuses a machine post, and a body that cannot be read.
	Block Mode = "block"
)

// Config configures a [Guard]. It needs Routes or a Preset. A configuration file has the same
// settings, apart from those that take Go values: see [LoadConfig].
type Config struct {
	// Skipper returns true for posts that are left alone, such as those of trusted members.
	Skipper func(Request) bool `yaml:"-"`
	// Public returns true if anyone may read the post. It replaces the routes' own rules. Other
	// posts are judged, but never stored, reviewed or sent to an LLM.
	Public func(Request) bool `yaml:"-"`
	// Prompt returns the title or question of the post's thread, or "" to use [Route.Title].
	Prompt func(Request) string `yaml:"-"`

	// Format is the version of the file format. Default: 1, the only one.
	Format int `yaml:"format"`
	// Preset names a platform whose settings fill in those that are not given here: see [Presets].
	Preset string `yaml:"preset"`
	// Routes are added to the preset's, or change the one with the same name.
	Routes []Route `yaml:"routes"`
	// BasePath is the path, such as "/forum", below which the app is served. Default: none.
	BasePath string `yaml:"base_path"`
	// SiteURL is the origin, such as "https://forum.example", for links to posts. Default: that of
	// the app's redirect, or else of the request.
	SiteURL string `yaml:"site_url"`

	// Mode defaults to [Annotate].
	Mode Mode `yaml:"mode"`
	// Rates defaults to flagging 1 in 200 human posts, and calling 1 in 1,000 machine.
	Rates verdict.Rates `yaml:"rates"`
	// Markup defaults to [verdict.Markdown].
	Markup verdict.Markup `yaml:"markup"`
	// Budget is how long a post may wait once its body has arrived. Default: [DefaultBudget].
	Budget time.Duration `yaml:"budget"`
	// FailClosed refuses a post that gets no verdict in time. Default: it goes on as unscored.
	FailClosed bool `yaml:"fail_closed"`
	// CheckPrivate judges private posts too, for a members-only forum. Their text is still never
	// stored or sent to an LLM. Default: they are skipped.
	CheckPrivate bool `yaml:"check_private"`
	// TrustedNames and TrustedRoles are the members whose posts are skipped. They need Sessions.
	TrustedNames []string `yaml:"trusted_names"`
	TrustedRoles []string `yaml:"trusted_roles"`

	Messages  Messages  `yaml:"messages"`
	Refusal   Refusal   `yaml:"refusal"`
	Anonymous Anonymous `yaml:"anonymous"`
	// Sessions are tried in order, until one names the poster.
	Sessions []Session `yaml:"sessions"`
	// SpoolDir is where large uploads wait while their post is judged. Default: [os.TempDir].
	SpoolDir string `yaml:"spool_dir"`

	// Scorer judges the posts. Default: the scorers that NATS leads to.
	Scorer verdict.Scorer `yaml:"-"`
	// NATS is used if Scorer is nil. Its URL defaults to $BYLINE_NATS, or else nats://127.0.0.1:4222.
	NATS client.Config `yaml:"-"`
	// Forum answers [Visibility.Ask] and [Session.Ask]. Default: the Echo instance, or the handler
	// that was given to [Guard.Handler].
	Forum http.Handler `yaml:"-"`
	// Logger defaults to [slog.Default]. It is never given a post's text.
	Logger *slog.Logger `yaml:"-"`
}

// Presets returns the names that [Config.Preset] takes.
func Presets() []string { return presets.Names() }

// Validate returns an error that lists every fault in c, by key, or nil.
func (c Config) Validate() error {
	_, err := compile(c)
	return err
}

// LoadConfig reads a YAML configuration file, lets each of the overrides change it, and checks the
// result. The error lists every fault, by key.
func LoadConfig(path string, overrides ...func(*Config)) (Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	var config Config
	faults, err := yamlconf.Decode(data, &config)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	for _, override := range overrides {
		override(&config)
	}
	if err := config.Validate(); err != nil {
		faults = append(faults, err)
	}
	if err := faults.Err(); err != nil {
		return Config{}, fmt.Errorf("%s:\n%w", path, err)
	}
	return config, nil
}

// withPreset fills config in from its preset. It also returns the key by which faults name each route.
func (c *compiler) withPreset(config Config) (merged Config, keys []string) {
	merged, err := readPreset(config.Preset)
	c.check("preset", err)
	routes := merged.Routes
	var names []string
	for _, route := range routes {
		names, keys = append(names, route.Name), append(keys, fmt.Sprintf("preset.routes[%s]", route.Name))
	}
	for i, route := range config.Routes {
		key := fmt.Sprintf("routes[%d]", i)
		switch at := slices.Index(names, route.Name); {
		case at >= 0:
			overlay(&routes[at], route)
			keys[at] = key
		case route.Path == "" && names != nil:
			c.Addf(key, "needs a path, or the name of one of the preset's routes (%s), not %q", strings.Join(names, ", "), route.Name)
		default:
			routes, keys = append(routes, route), append(keys, key)
		}
	}
	if len(routes) == 0 && err == nil {
		c.Addf("routes", "nothing is guarded: give routes, or a preset (%s)", strings.Join(Presets(), ", "))
	}
	overlay(&merged, config)
	merged.Routes = routes
	return merged, keys
}

func readPreset(name string) (preset Config, err error) {
	if name == "" {
		return preset, nil
	}
	data, err := presets.Read(name)
	if err != nil {
		return preset, err
	}
	faults, err := yamlconf.Decode(data, &preset)
	return preset, append(faults, err).Err()
}

// overlay copies the fields of the struct top that are set onto base.
func overlay[T any](base *T, top T) {
	for field, value := range reflect.ValueOf(top).Fields() {
		if !value.IsZero() {
			reflect.ValueOf(base).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
}
