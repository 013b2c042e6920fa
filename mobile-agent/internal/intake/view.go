package intake

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/protocol"
)

// behindAfter is how long a changed file may lack a new version before anybody is told. A log gets one more often.
const behindAfter = impatience + 2*time.Second

// View is how things stand in the folder.
type View struct {
	Rules *folder.Rules
	// Known says that the folder was scanned and can still be read. Idle says that,
	// besides, no change is waiting to settle.
	Known, Idle bool
	// Problem keeps all changes from being published.
	Problem error
	// Slow says that a scan has run for so long that changes may have gone unnoticed. Stuck, unless nil, says that it does not move.
	Slow  bool
	Stuck error
	// Holding says that files or deletions wait for a person to confirm.
	Holding bool
	// Ignored is what only lost rules leave out, in order of name.
	Ignored []string
	// Resting counts the changed files that wait for their time under [every].
	Resting int
	// Changing are the other files that have had no version for a while since they changed, in order of name.
	Changing []string
	// Outdated are the public files of both kinds that readers have an earlier version of, in order.
	Outdated []protocol.Path
	// Skipped is in order of name.
	Skipped []Skipped
	// Paused says that the publisher has stopped uploads. hurried counts the calls of Hurry,
	// and kept the files that were deleted here and stay at home.
	Paused        bool
	hurried, kept int
	// rulesStamp is that of Rules.
	rulesStamp string
}

// Skipped is something in the folder that cannot be published.
type Skipped struct {
	Name  string
	Cause error
}

// InDoubt reports whether the site may differ from the folder in ways that no announcement names.
func (v View) InDoubt() bool {
	return v.Slow || v.Holding || len(v.Outdated) > protocol.MaxEntries ||
		slices.ContainsFunc(v.Skipped, func(s Skipped) bool { return folder.HidesAFile(s.Cause) })
}

// View returns how things stand, and a channel that closes when that or the state changes.
func (in *Intake) View() (View, <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.view, in.changed.Next().Done()
}

// Rules returns those in force, or nil if the file has changed since, or is faulty or misnamed.
func (in *Intake) Rules() *folder.Rules {
	view, _ := in.View()
	if view.rulesStamp != in.Folder.RulesStamp() || errors.Is(view.Problem, folder.ErrStrayRules) {
		return nil
	}
	return view.Rules
}

func (in *Intake) publish(change func(*View)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change(&in.view)
	in.changed.Signal()
}

func (in *Intake) reportSlowPass(slow bool, stuck error) {
	in.publish(func(v *View) {
		if stuck != nil && v.Stuck == nil {
			in.Log.Warn(stuck.Error())
		}
		v.Slow, v.Stuck = slow, stuck
	})
}

// describe returns the part of the view that says what a pass has left waiting.
func (in *Intake) describe(now time.Time) (v View, err error) {
	v.Resting = len(in.rests.changedNames())
	v.Ignored = slices.Sorted(maps.Keys(in.ignored))
	for _, name := range slices.Sorted(maps.Keys(in.skipped)) {
		v.Skipped = append(v.Skipped, Skipped{name, in.skipped[name]})
	}
	in.noteBehind(now)
	for _, name := range slices.Sorted(maps.Keys(in.behind)) {
		if now.Sub(in.behind[name]) < behindAfter {
			continue
		}
		// The copy of a photo only waits for its turn.
		if !in.rests[name].changed && in.settling[name].PhotoStamp() == "" {
			v.Changing = append(v.Changing, name)
		}
		// One more than an announcement takes shows that the list is incomplete.
		if path, malformed := protocol.ParsePath(name); malformed == nil && len(v.Outdated) <= protocol.MaxEntries {
			public, err := in.State.Public(path)
			if err != nil {
				return v, err
			}
			if len(public) > 0 {
				v.Outdated = append(v.Outdated, path)
			}
		}
	}
	v.Holding, err = in.State.AwaitsConfirmation()
	v.Holding = v.Holding || len(v.Ignored) > 0
	return v, err
}

// noteBehind brings in.behind up to date with the files that are settling or resting.
func (in *Intake) noteBehind(now time.Time) {
	waiting := slices.Concat(slices.Collect(maps.Keys(in.settling)), in.rests.changedNames())
	behind := make(map[string]time.Time, len(waiting))
	for _, name := range waiting {
		since, known := in.behind[name]
		if !known {
			since = now
		}
		behind[name] = since
	}
	in.behind = behind
}

// nextBehind is when the next changed file will have waited for behindAfter, or zero.
func (in *Intake) nextBehind() (due time.Time) {
	for _, since := range in.behind {
		if at := since.Add(behindAfter); at.After(time.Now()) {
			due = earliest(due, at)
		}
	}
	return due
}
