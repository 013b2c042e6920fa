package intake

import (
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// UrgentSearch finds the urgent files that home lacks while there is no session, and so no queue.
// It reads each version once. Begin a new search after each session.
type UrgentSearch struct {
	rules   *folder.Rules
	hurried int
	// searched is the highest counter that has been looked at, and latest that of the newest urgent version.
	searched, latest int64
}

// Latest returns the counter of the newest urgent version that home lacks, or 0.
func (u *UrgentSearch) Latest(in *Intake) (int64, error) {
	view, _ := in.View()
	if view.Rules != u.rules || view.hurried != u.hurried {
		*u = UrgentSearch{rules: view.Rules, hurried: view.hurried}
	}
	files, err := in.State.Lacking(u.searched)
	for _, file := range files {
		u.searched = file.Version.Counter
		if file.Stamp != state.Kept && (view.Rules.IsUrgent(file.Name) || in.Hurried(file.Path)) {
			u.latest = file.Version.Counter
		}
	}
	return u.latest, err
}
