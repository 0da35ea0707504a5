// Command byline tells a forum or CMS whether a post was written by an AI.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
)

// Exit codes. An error that implements [kong.ExitCoder] chooses its own.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitBadRows     = 3
	exitInterrupted = 130
)

// settingsError is a mistake in the flags or the configuration file, which a restart does not mend.
type settingsError struct{ error }

func (settingsError) ExitCode() int { return exitUsage }

const description = `Byline tells a forum or CMS whether a post was written by an AI, before the post is saved.

Examples:
  byline score post.txt
  byline serve --upstream http://127.0.0.1:3000 --preset discourse --mode observe`

// version is set by the Makefile.
var version string

// command is a subcommand. Its fields are its flags, and its help ends with an example.
type command interface {
	Run(ctx context.Context) error
	Help() string
}

type registration struct {
	name, summary string
	command       command
}

var commands []registration

// register adds a subcommand. Each one's file calls it from init.
func register(name, summary string, c command) {
	commands = append(commands, registration{name, summary, c})
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:]))
}

func run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	parsed, err := newParser().Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "byline: %v\nRun \"%s --help\" for usage.\n", err, commandPath(err))
		return exitUsage
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	if err = parsed.Run(); err == nil {
		return 0
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "byline: interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, "byline:", err)
	var coded kong.ExitCoder
	if errors.As(err, &coded) {
		return coded.ExitCode()
	}
	return exitFailure
}

func newParser() *kong.Kong {
	options := []kong.Option{
		kong.Name("byline"),
		kong.Description(description),
		kong.DefaultEnvars("BYLINE"),
		kong.Vars{"version": "byline " + buildVersion()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
	}
	slices.SortFunc(commands, func(a, b registration) int { return cmp.Compare(a.name, b.name) })
	for _, c := range commands {
		options = append(options, kong.DynamicCommand(c.name, c.summary, "", c.command))
	}
	return kong.Must(&struct {
		Version kong.VersionFlag `env:"-" help:"Print the version."`
	}{}, options...)
}

// commandPath names the command in which a usage error was made.
func commandPath(err error) string {
	var usage *kong.ParseError
	if errors.As(err, &usage) && usage.Context != nil && usage.Context.Selected() != nil {
		return usage.Context.Selected().FullPath()
	}
	return "byline"
}

// warnings is the log of a command whose result is its output.
func warnings() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}
