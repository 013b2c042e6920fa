// Package intake turns changes in the folder, and the server's word on what it
// lacks and what readers want, into requests in the update queue.
package intake

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/spool"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Config says what to take in.
type Config struct {
	Folder *folder.Folder
	State  *state.State
	// Spool is a directory of its own for snapshots.
	Spool string
	// ConfirmDeletions lets the deletions found at the start go ahead. It does not
	// cover a drive that is unplugged later.
	ConfirmDeletions bool
	// Once takes in the folder as it is, and watches for no further change.
	Once bool
	// Events, unless nil, replaces the host's notices of change.
	Events <-chan string
	Log    *slog.Logger
}

// Intake records the folder's changes in the state.
type Intake struct {
	Config
	notices notices
	spool   *spool.Spool

	// Owned by Run.
	newWatcher func() (watcher, error)
	watch      func(name string)
	mostFiles  int64
	rules      *folder.Rules
	rulesStamp string
	settling   settling
	rests      rests
	// grown has when each file was lately read that had grown twice in a row.
	grown   map[protocol.Path]time.Time
	losses  losses
	skipped map[string]error
	// nextRules is the stamp that the rules have had since nextRulesSeen.
	nextRules     string
	nextRulesSeen time.Time
	// unfinished says that the last pass was cut short.
	unfinished bool
	// elsewhere says that the recorded files were found in another directory.
	elsewhere bool
	opening   opening
	// ignored has what is left out only by rules that are lost.
	ignored map[string]bool
	// behind has when each file was found changed that has no new version yet.
	behind map[string]time.Time
	// recorded counts what was saved in the state.
	recorded int

	// confirmed says that the deletions that are held may go ahead.
	confirmed atomic.Bool
	// released says that a person has ended holds, and perhaps given up lost rules.
	released   atomic.Bool
	watchdog   watchdog
	clearances clearances

	mu     sync.Mutex
	urgent map[protocol.Path]bool
	// atHome, unless nil, are home's files, which are yet to be compared with the state.
	atHome  *homeFiles
	view    View
	changed wakeup.Change
}

// New fails if the folder's rules are faulty.
func New(config Config) (*Intake, error) {
	in := &Intake{Config: config, urgent: map[protocol.Path]bool{}, watch: func(string) {}, mostFiles: protocol.MaxFiles,
		newWatcher: func() (watcher, error) { return config.Folder.Watch() },
		rulesStamp: config.Folder.RulesStamp(), settling: settling{}, rests: rests{}, grown: map[protocol.Path]time.Time{}, skipped: map[string]error{},
		losses:  losses{missing: map[protocol.Path]state.File{}, fresh: map[protocol.Path]time.Time{}, arrivals: map[protocol.Digest]int{}},
		notices: notices{names: map[string]hint{"": touched}, any: wakeup.New()}}
	last, err := config.State.Folder()
	if err != nil {
		return nil, err
	}
	if in.spool, err = spool.Open(config.Spool, config.Log); err != nil {
		return nil, err
	}
	in.elsewhere = last != config.Folder.Dir
	in.opening.first = last == ""
	in.ignored, in.behind = map[string]bool{}, map[string]time.Time{}
	in.watchdog.report = in.reportSlowPass
	rules, err := in.readRules()
	in.rules, in.view.Rules, in.view.rulesStamp = &rules, &rules, in.rulesStamp
	return in, err
}

// Run scans and watches the folder until ctx ends. It fails only if the state does, and waits while the disk is full.
func (in *Intake) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	poll := &poller{log: in.Log, every: rescanEvery}
	if !in.Once {
		in.listen(ctx, &watching, poll)
	}
	for ctx.Err() == nil {
		began := time.Now()
		names, checks := in.notices.take()
		if err := in.addChecks(names, checks); err != nil {
			return err
		}
		in.settling.addDue(began, names)
		in.rests.addDue(began, names)
		if !in.Once && poll.due(began, in.recorded) {
			names[""] = touched
		}
		in.watchdog.start()
		due, err := in.pass(ctx, names)
		in.watchdog.stop()
		if err != nil && ctx.Err() == nil {
			return err
		}
		if _, whole := names[""]; whole {
			poll.scanned(began)
		}
		if !in.Once {
			poll.checkNotices(in.recorded)
			due = earliest(earliest(due, poll.next), earliest(in.rests.next(), in.nextBehind()))
		}
		in.notices.wait(ctx, due)
	}
	return nil
}

// addChecks adds the names of the paths that readers asked about.
func (in *Intake) addChecks(names map[string]hint, checks []protocol.Path) error {
	for _, path := range checks {
		name, err := in.State.Name(path)
		if err != nil {
			return err
		}
		if name == "" {
			name = in.Folder.Spell(path)
		}
		if _, named := names[name]; name != "" && !named {
			names[name] = touched
		}
	}
	return nil
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
