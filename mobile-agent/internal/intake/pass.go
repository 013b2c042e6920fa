package intake

import (
	"context"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// quietRules is how long the rules must stay as they are before they count. An
// editor may empty the file before it writes it, and nothing private may slip out then.
const quietRules = time.Second

var errRulesChanged = errors.New("the rules changed during a scan")

// problem is a fault of the folder, which may pass.
type problem struct{ error }

// pass takes in the named files and folders, and returns when the next pass is due.
func (in *Intake) pass(ctx context.Context, names map[string]hint) (due time.Time, err error) {
	err = in.refreshRules(names)
	if err == nil {
		err = in.scan(ctx, names)
	}
	if err == nil {
		due, err = in.resolveLosses(time.Now())
	}
	if database.IsFull(err) {
		err = problem{state.Explain(err)}
		clear(in.rests) // They may be for versions that were not saved.
	}
	trouble, troubled := errors.AsType[problem](err)
	switch {
	case troubled:
		clear(in.settling)
		due = time.Now().Add(pollEvery)
	case errors.Is(err, errRulesChanged):
		due = time.Now().Add(quietRules / 4)
	case err != nil:
		return due, err
	default:
		due = earliest(due, in.settling.next())
		in.opening.passed(in.settling)
	}
	in.unfinished = err != nil
	left, failure := in.describe(time.Now())
	in.publish(func(v *View) {
		if troubled && (v.Problem == nil || v.Problem.Error() != trouble.Error()) {
			in.Log.Warn(trouble.Error())
		}
		if troubled || err == nil {
			v.Problem, v.Known = trouble.error, err == nil
		}
		v.Rules, v.rulesStamp = in.rules, in.rulesStamp
		v.Idle = due.IsZero()
		v.Holding, v.Ignored, v.Skipped = left.Holding, left.Ignored, left.Skipped
		v.Resting, v.Changing, v.Outdated = left.Resting, left.Changing, left.Outdated
	})
	return due, failure
}

// refreshRules reads the rules if they have changed, and then adds the whole
// folder to names, as it does after a pass that was cut short.
func (in *Intake) refreshRules(names map[string]hint) error {
	if in.unfinished {
		names[""] = touched
	}
	stamp := in.Folder.RulesStamp()
	if stamp != in.nextRules {
		in.nextRules, in.nextRulesSeen = stamp, time.Now()
	}
	if stamp == in.rulesStamp && !in.released.Load() {
		return nil
	}
	if stamp != in.rulesStamp && time.Since(in.nextRulesSeen) < quietRules {
		return errRulesChanged
	}
	released := in.released.Swap(false)
	rules, err := in.readRules()
	if err != nil {
		in.released.CompareAndSwap(false, released)
		return problem{state.Explain(err)}
	}
	in.rules, in.rulesStamp, names[""] = &rules, stamp, touched
	clear(in.rests)
	return nil
}

// readRules returns the rules in force, and has the state remember them.
func (in *Intake) readRules() (folder.Rules, error) {
	rules, err := privacy.Rules(in.Folder, in.State)
	if err == nil {
		err = privacy.Adopt(&rules, in.Folder.OtherRules(), in.State)
	}
	return rules, err
}
