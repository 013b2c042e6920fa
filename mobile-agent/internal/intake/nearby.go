package intake

import (
	"context"
	"sync"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/protocol"
)

// mostClearances bounds those that are remembered.
const mostClearances = 1024

// clearances are the verdicts on files that have changed since their latest versions, by name.
type clearances struct {
	// mu is held while a file is judged, so that many readers have it read once.
	mu     sync.Mutex
	byName map[string]clearance
}

type clearance struct {
	stamp  string
	rules  *folder.Rules
	public bool
}

// Look has the folder looked at where a reader has been. Any goroutine may call it.
func (in *Intake) Look(path protocol.Path) { in.notices.check(path) }

// Cleared reports whether anyone may read a file as it is on disk now, which is with the stamp
// that it returns. It is for a file whose next version has to wait. Any goroutine may call it.
func (in *Intake) Cleared(ctx context.Context, name string) (stamp string, public bool) {
	rules := in.Rules()
	if rules == nil {
		return "", false
	}
	c := &in.clearances
	c.mu.Lock()
	defer c.mu.Unlock()
	var found folder.File
	err := in.Folder.Walk(name, rules.Ignore, folder.Visitor{Folder: func(string) {}, Skip: func(string, error) {}, File: func(f folder.File) { found = f }})
	if err != nil || found.Name != name {
		return "", false
	}
	if known := c.byName[name]; known.stamp == found.Stamp && known.rules == rules {
		return known.stamp, known.public
	}
	judge := &privacy.Judge{Folder: in.Folder, State: in.State, Rules: rules}
	file, err := judge.Assess(ctx, found)
	if err != nil {
		return "", false
	}
	if c.byName == nil || len(c.byName) >= mostClearances {
		c.byName = map[string]clearance{}
	}
	c.byName[name] = clearance{file.Stamp, rules, !file.Private}
	return file.Stamp, !file.Private
}
