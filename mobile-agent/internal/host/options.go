package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/priority"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/governor"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/pacer"
)

// Options are those of `publish`. Zero means the default.
type Options struct {
	Folder, LAN string
	// Rules, unless empty, is the absolute name of the rules file.
	Rules                          string
	RecordLimit                    int64
	Mode                           string
	Order                          priority.Order
	Governor                       governor.Settings
	Limits                         budget.Flags
	ConfirmDeletions, Once, Listed bool
	Timeout                        time.Duration
}

// Complete fills in the defaults, and checks what needs no disk or network.
func (o *Options) Complete() error {
	g := &o.Governor
	switch {
	case g.Fixed < 0 || g.Max < 0:
		return errors.New("--connections and --max-connections cannot be negative")
	case g.Max > 0 && g.Fixed > g.Max:
		return errors.New("--connections cannot be above --max-connections")
	case g.MaxRate != 0 && g.MaxRate < pacer.LeastMaxRate:
		return fmt.Errorf("--max-rate must be at least %s, or home would take uploads for dead", cli.Rate(pacer.LeastMaxRate))
	case o.RecordLimit != 0 && o.RecordLimit < 1_000_000:
		return errors.New("--record-limit must be at least 1MB")
	case o.LAN != "" && o.Once:
		return errors.New("--lan serves for as long as the agent runs, and does not go with --once")
	case o.Timeout < 0 || o.Timeout > 0 && !o.Once:
		return errors.New("--timeout is a positive time, such as 10m, and goes with --once")
	}
	return cmp.Or(choose(&o.Mode, "--mode", "push", "pull"),
		choose(&o.Order, "--order", priority.PerByte, priority.AU, priority.FIFO),
		choose(&g.Kind, "--governor", governor.Paced, governor.Connections, governor.Off))
}

// choose takes the first of the choices for a value that is empty.
func choose[T ~string](value *T, flag string, choices ...T) error {
	if *value = cmp.Or(*value, choices[0]); !slices.Contains(choices, *value) {
		return fmt.Errorf("%s must be one of %s, not %q", flag, strings.Trim(fmt.Sprint(choices), "[]"), *value)
	}
	return nil
}
