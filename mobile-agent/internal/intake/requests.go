package intake

import (
	"math"

	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Requests fills one session's queue. A change is announced first, and becomes a
// request when the server says that it lacks it, and how much it is read. In pull
// mode the request then sleeps until the server sends WANT.
type Requests struct {
	in         *Intake
	dispatcher *update.Dispatcher
	pull       bool
	rules      *folder.Rules
	// wanted holds the versions that readers asked for, by path.
	wanted map[protocol.Path]protocol.Version
	// backlog collects the session's first STATS, and is nil once they are complete.
	backlog   map[int64]int64
	announced int64
}

// Requests returns the intake of a new session.
func (in *Intake) Requests(dispatcher *update.Dispatcher, pull bool) *Requests {
	view, _ := in.View()
	return &Requests{in: in, dispatcher: dispatcher, pull: pull, rules: view.Rules,
		wanted: map[protocol.Path]protocol.Version{}, backlog: map[int64]int64{}}
}

// Announced returns the server's cursor, once it has told all that it lacks.
func (r *Requests) Announced() (counter int64, known bool) { return r.announced, r.backlog == nil }

// Stats queues what the server lacks, and drops what it has.
func (r *Requests) Stats(stats *protocol.Stats) error {
	owed := r.backlog
	var acknowledged []state.File
	if owed == nil {
		if stats.Announced <= r.announced && len(stats.Resources) == 0 {
			return nil
		}
		var err error
		if acknowledged, err = r.in.State.After(r.announced, stats.Announced, math.MaxInt); err != nil {
			return err
		}
		owed = map[int64]int64{}
	} else if err := r.in.State.Outrun(stats.Announced); err != nil {
		return err
	}
	r.announced = max(r.announced, stats.Announced)
	if err := r.queue(stats.Resources, owed); err != nil {
		return err
	}
	for _, file := range acknowledged {
		if _, lacking := owed[file.Version.Counter]; !lacking {
			owed[file.Version.Counter] = state.Settled
			r.dispatcher.Remove(file.Path)
		}
	}
	switch {
	case r.backlog == nil:
		return r.in.State.Owe(owed)
	case stats.More:
		return nil
	}
	r.backlog = nil
	return r.in.State.OweOnly(owed, r.announced)
}

func (r *Requests) queue(resources []protocol.Resource, owed map[int64]int64) error {
	byVersion := map[protocol.Version]protocol.Resource{}
	var versions []protocol.Version
	for _, resource := range resources {
		byVersion[resource.Version], versions = resource, append(versions, resource.Version)
	}
	files, err := r.in.State.Latest(versions...)
	for _, file := range files {
		known := byVersion[file.Version]
		request := update.Request{Entry: file.Entry, Source: file.Name, Appended: file.Appended,
			Stored: known.Stored, Accesses: known.Accesses, Updates: known.Updates}
		if old, ok := r.dispatcher.Request(file.Path); ok && old.Version == file.Version {
			request.Awaited = old.Awaited
			// What is on its way is counted from where it started.
			request.Stored = old.Stored
		}
		r.put(request, owed)
	}
	return err
}

func (r *Requests) put(request update.Request, owed map[int64]int64) {
	request.Urgent = r.rules.Urgent.Match(request.Source, false)
	request.Dormant = (r.pull || r.rules.OnDemand.Match(request.Source, false)) && !request.Urgent && r.wanted[request.Path] != request.Version
	r.dispatcher.Put(request)
	if owed[request.Version.Counter] = request.Remaining(); request.Dormant {
		owed[request.Version.Counter] = state.Settled
	}
}

// Want wakes the request that a reader is waiting for.
func (r *Requests) Want(want *protocol.Want) error {
	files, err := r.in.State.Latest(want.Version)
	if err != nil || len(files) == 0 {
		return err
	}
	request, ok := r.dispatcher.Request(files[0].Path)
	if !ok || request.Version != want.Version {
		return nil
	}
	r.wanted[request.Path], request.Awaited = want.Version, want.Missing
	if r.backlog != nil {
		r.put(request, r.backlog)
		return nil
	}
	owed := map[int64]int64{}
	r.put(request, owed)
	return r.in.State.Owe(owed)
}

// SetRules judges the queue anew if the folder's rules have changed.
func (r *Requests) SetRules(rules *folder.Rules) error {
	if rules == r.rules {
		return nil
	}
	r.rules = rules
	owed := map[int64]int64{}
	for _, request := range r.dispatcher.Requests() {
		r.put(request, owed)
	}
	return r.in.State.Owe(owed)
}

// Finished records how transfers ended. The agent forgets work here and in Stats
// only, that is, on the server's word.
func (r *Requests) Finished(outcomes []update.Outcome) error {
	owed := map[int64]int64{}
	for _, o := range outcomes {
		if owed[o.Version.Counter] = o.Remaining(); o.Verdict == protocol.VerdictHave {
			owed[o.Version.Counter] = state.Settled
			if r.wanted[o.Path] == o.Version {
				delete(r.wanted, o.Path)
			}
		}
		if o.Err != nil {
			r.in.Log.Warn("not stored yet", "path", o.Path, "cause", o.Err)
			r.in.notices.add(o.Source, protocol.CodeOf(o.Err) == protocol.CodeMismatch)
		}
	}
	return r.in.State.Owe(owed)
}

// Open returns the bytes of a request.
func (r *Requests) Open(request update.Request) (update.Source, error) {
	file, info, err := r.in.Folder.Open(request.Source)
	if err != nil {
		return nil, err
	}
	if info.Size() < request.Size {
		_ = file.Close()
		return nil, folder.ErrChanged
	}
	return file, nil
}
