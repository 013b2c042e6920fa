package files

import (
	"context"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

const kilobyte, megabyte = 1000, 1000_000

// The values of --only.
const fieldcast, rsync, syncthing = "fieldcast", "rsync", "syncthing"

// contender is a program and the flags that set it apart.
type contender struct{ kind, flags string }

func (c contender) String() string { return strings.TrimSpace(c.kind + " " + c.flags) }

var (
	ours, byAU, byFIFO = contender{fieldcast, ""}, contender{fieldcast, "--order au"}, contender{fieldcast, "--order fifo"}
	plainRsync, rsyncZ = contender{rsync, ""}, contender{rsync, "-z"}
	// With these flags rsync finds a renamed file's content under the old name.
	fuzzyRsync = contender{rsync, "--fuzzy --delete-delay"}
	peer       = contender{syncthing, ""}
)

var (
	linkA    = linkmodel.LinkA().Link
	longLink = linkmodel.Config{Capacity: linkmodel.Steady(2 * linkmodel.Mbit), Buffer: 125_000, RoundTrip: 600 * time.Millisecond}
	fastLink = linkmodel.Config{Capacity: linkmodel.Steady(100 * linkmodel.Mbit), Buffer: 1_250_000, RoundTrip: 20 * time.Millisecond}
)

// load is how much of the computer a trial needs.
type load int

const (
	oneSlot load = iota
	noSlot
	allSlots
)

// scenario is work that each contender does in a trial of its own.
type scenario struct {
	name       string
	load       load
	contenders []contender
	measure    func(context.Context, trial) ([]figure, error)
}

// scenarios has those that are timed before those that keep the processor busy.
func scenarios() []scenario {
	return []scenario{
		{"stale", oneSlot, []contender{ours, byAU, byFIFO, peer}, stale},
		{"idle", noSlot, []contender{ours, peer}, idle},
		{"latency", oneSlot, []contender{ours, peer}, latency},
		{"small-files", oneSlot, []contender{ours, plainRsync, peer}, smallFiles},
		{"media", oneSlot, []contender{ours, rsyncZ, peer}, media},
		{"text", oneSlot, []contender{ours, rsyncZ, peer}, text},
		{"edits", oneSlot, []contender{ours, fuzzyRsync, peer}, edits},
		{"restart", allSlots, []contender{ours, plainRsync, peer}, restart},
		{scaleName, allSlots, []contender{ours}, scale},
	}
}
