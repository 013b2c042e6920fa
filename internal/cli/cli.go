// Package cli is what the programs' command lines share: flags that are also
// environment variables, signals, the log, and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/fieldcast/fieldcast/internal/memory"
	"github.com/fieldcast/fieldcast/internal/redact"
)

// Exit codes other than success.
const (
	ExitFailure    = 1
	ExitUsage      = 2
	ExitIncomplete = 3
)

// ExitError is an error with an exit code other than ExitFailure.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string { return e.Err.Error() }
func (e *ExitError) Unwrap() error { return e.Err }

// Incomplete marks err as having left work undone.
func Incomplete(err error) error { return &ExitError{ExitIncomplete, err} }

// Main parses the command line into grammar, runs the chosen command and exits. A
// command's Run method may take a context.Context, which ends on the first
// interrupt, a *slog.Logger and the *Common.
func Main(name, description string, grammar any, vars kong.Vars) {
	parser := kong.Must(grammar, kong.Name(name), kong.Description(description), kong.DefaultEnvars("FIELDCAST"), vars,
		kong.Vars{"version": name + " " + Version()}, kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}))
	kongplete.Complete(parser)
	common := &Common{}
	if embedding, ok := grammar.(interface{ common() *Common }); ok {
		common = embedding.common()
	}
	err := run(parser, common)
	if err == nil {
		return
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", name, Printable(err.Error()))
	if exit, ok := errors.AsType[*ExitError](err); ok {
		os.Exit(exit.Code)
	}
	os.Exit(ExitFailure)
}

func run(parser *kong.Kong, common *Common) error {
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		return &ExitError{ExitUsage, fmt.Errorf("%s (see %s --help)", redact.Usage(err.Error(), os.Args[1:]), parser.Model.Name)}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second interrupt kills.
	go memory.Restrain(ctx)
	command.BindTo(ctx, (*context.Context)(nil))
	if common.LogFormat == "json" {
		return command.Run(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: worded})), common)
	}
	return command.Run(Logger(os.Stderr), common)
}

// Logger writes one line of key=value pairs for each event.
func Logger(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

// worded keeps an address a string, as it is in the other format.
func worded(_ []string, a slog.Attr) slog.Attr {
	if text, ok := a.Value.Any().(fmt.Stringer); ok && a.Value.Kind() == slog.KindAny {
		a.Value = slog.StringValue(text.String())
	}
	return a
}

// Printable escapes control characters, so that text from a file name or a peer
// stays on one line and cannot drive the terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
