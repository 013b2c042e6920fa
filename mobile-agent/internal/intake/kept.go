package intake

import (
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// retract takes back the versions that were deleted here before home had them. What
// home has of such a path stays, as its latest version. A version that was delivered is
// never taken back: it is lost.
func (r *Requests) retract() error {
	files, err := r.in.State.Forsaken()
	if err != nil {
		return err
	}
	var records []state.File
	owed := map[int64]int64{}
	for _, file := range files {
		// Until home has said that it lacks a version, it may have its content.
		request, lacking := r.Dispatcher.Request(file.Path)
		if !lacking || request.Version != file.Version {
			continue
		}
		// Home may have it, so a mirror only goes without.
		if r.Server.Mirror {
			r.Dispatcher.Remove(file.Path)
			continue
		}
		if file.Delivered {
			r.lose(file, owed)
			continue
		}
		if !request.Dormant {
			r.in.Log.Warn("a file under keep was deleted before home had its latest version", "path", file.Path)
		}
		older, served := r.older[file.Path]
		if file.Version.Counter, file.Size, file.Digest, file.Appended = 0, older.Size, older.Digest, false; !served {
			file = deletion(file)
		}
		records = append(records, file)
	}
	if err := r.in.State.Owe(r.Server, owed); err != nil || len(records) == 0 {
		return err
	}
	defer r.in.Recorded()
	return r.in.State.Record(records)
}

// lose stops trying to send a kept file that was delivered, and that home lacks. It stays its path's
// latest version, so that a backup or a mirror can still mend it.
func (r *Requests) lose(file state.File, owed map[int64]int64) {
	if !file.Lost {
		r.in.Log.Warn("home lacks a file under keep that was delivered, and the folder no longer has it: see `mobile-agent status`", "path", file.Path)
	}
	r.Dispatcher.Remove(file.Path)
	owed[file.Version.Counter] = state.Lost
	if !r.toldLost[file.Version] {
		r.toldLost[file.Version] = true
		r.lost = append(r.lost, file.Version)
	}
}

// Lost returns, once, the versions that home is to hear are lost.
func (r *Requests) Lost() []protocol.Version {
	versions := r.lost
	r.lost = nil
	return versions
}

// found takes home's word that it has lost versions again.
func (r *Requests) found(versions []protocol.Version) error {
	owed := map[int64]int64{}
	for _, v := range versions {
		if r.toldLost[v] {
			delete(r.toldLost, v)
			owed[v.Counter] = state.Settled
		}
	}
	return r.in.State.Owe(r.Server, owed)
}

// Recorded says that something other than the intake has changed the state. Any goroutine may call it.
func (in *Intake) Recorded() { in.publish(func(*View) {}) }
