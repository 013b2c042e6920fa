package intake

import (
	"errors"
	"math"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Session is what Requests needs of its session.
type Session struct {
	Dispatcher *update.Dispatcher
	Site       protocol.Site
	Server     state.Server
	// Pull makes every file one that is sent on demand.
	Pull bool
}

// Requests fills one session's queue. A change is announced first, and becomes a
// request when the server says that it lacks it, and how much it is read. The request
// for a file that is sent on demand then sleeps until the server sends WANT.
type Requests struct {
	Session
	in            *Intake
	rules         *folder.Rules
	hurried, kept int
	// forsaken says that the server lacks a file which the folder no longer has.
	forsaken bool
	// older has, for the paths that are queued, what the server serves meanwhile, if anything.
	older map[protocol.Path]protocol.Content
	demand
	// pictures are the paths that may need a preview.
	pictures map[protocol.Path]bool
	// backlog collects the session's first STATS, and is nil once they are complete.
	backlog   map[int64]int64
	announced int64
	// mirrored are the versions in that backlog that a mirror has acknowledged.
	mirrored []state.File
	// lost are the versions that home has yet to hear are lost, and toldLost also has those that it has heard of.
	lost     []protocol.Version
	toldLost map[protocol.Version]bool
	// told says that home has heard of all versions, and coming that it waits for the mesh to bring some.
	told, coming bool
}

// Requests returns the intake of a new session.
func (in *Intake) Requests(session Session) *Requests {
	view, _ := in.View()
	return &Requests{Session: session, in: in, rules: view.Rules, older: map[protocol.Path]protocol.Content{}, pictures: map[protocol.Path]bool{}, backlog: map[int64]int64{},
		toldLost: map[protocol.Version]bool{}, demand: demand{wanted: map[protocol.Path]wish{}}}
}

// Announced returns the server's cursor, once it has told all that it lacks.
func (r *Requests) Announced() (counter int64, known bool) { return r.announced, r.backlog == nil }

// Stats queues what the server lacks, and drops what it has.
func (r *Requests) Stats(stats *protocol.Stats) error {
	r.told = r.told || stats.Told
	r.coming = stats.Coming
	if err := r.takeStats(stats); err != nil {
		return err
	}
	if err := r.found(stats.Found); err != nil {
		return err
	}
	return r.noteCaughtUp()
}

// noteCaughtUp records that home has what mirrors have acknowledged, once it waits for none of that.
func (r *Requests) noteCaughtUp() error {
	if r.Server.Mirror || !r.told || r.coming {
		return nil
	}
	return r.in.State.HomeHasCaughtUp(r.announced)
}

func (r *Requests) takeStats(stats *protocol.Stats) error {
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
	} else if err := r.outrun(max(stats.Announced, stats.Highest)); err != nil {
		return err
	}
	r.announced = max(r.announced, stats.Announced)
	if err := r.queue(stats.Resources, owed); err != nil {
		return err
	}
	var served []protocol.Entry
	for _, file := range acknowledged {
		if _, lacking := owed[file.Version.Counter]; !lacking && r.Server.Takes(file) {
			owed[file.Version.Counter], served = state.Settled, append(served, file.Entry)
			r.Dispatcher.Remove(file.Path)
		}
	}
	switch {
	case r.backlog == nil:
		return errors.Join(r.in.State.Owe(r.Server, owed), r.served(served))
	case stats.More:
		return nil
	}
	r.backlog = nil
	// The last session may have ended before it heard that these arrived, and later changes wait for them.
	for _, e := range r.in.spool.UnderWay() {
		if request, lacking := r.Dispatcher.Request(e.Path); !lacking || request.Content() != e.Content() {
			r.in.spool.Done(e)
		}
	}
	forgotten, err := r.in.State.OweOnly(r.Server, owed, r.announced)
	if forgotten > 0 && !r.Server.Mirror {
		r.in.Log.Warn("home lacks changes that it once acknowledged, as after a restore or a new join; telling it again", "changes", forgotten)
	}
	return err
}

// outrun believes only home, since a cursor is not signed.
func (r *Requests) outrun(cursor int64) error {
	if !r.Server.Mirror {
		return r.in.State.Outrun(cursor)
	}
	told, err := r.in.State.Told()
	if err == nil && cursor > told {
		err = errors.New("the mirror knows later changes than this state directory, which may be an old copy: only home can settle that")
	}
	return err
}

// Mirrored returns, once, the versions that home lacks and may yet get from the mesh. They are not
// queued until it has heard that, and still asks for them.
func (r *Requests) Mirrored() (files []state.File) {
	files, r.mirrored = r.mirrored, nil
	return files
}

func (r *Requests) queue(resources []protocol.Resource, owed map[int64]int64) error {
	byVersion := map[protocol.Version]protocol.Resource{}
	var versions []protocol.Version
	for _, resource := range resources {
		byVersion[resource.Version], versions = resource, append(versions, resource.Version)
	}
	files, err := r.in.State.Latest(versions...)
	for _, file := range files {
		switch {
		case !r.Server.Takes(file):
			continue
		case file.Mirrored && !r.Server.Mirror && r.backlog != nil && !file.Lost:
			r.mirrored = append(r.mirrored, file)
			continue
		case file.Stamp == state.Kept && file.Delivered:
			r.lose(file, owed)
			continue
		}
		known := byVersion[file.Version]
		if known.Served != (protocol.Content{}) {
			r.older[file.Path] = known.Served
		}
		if file.Stamp == state.Kept {
			r.forsaken = true
		}
		// What is on its way is counted from where it started.
		request, ok := r.Dispatcher.Request(file.Path)
		if !ok || request.Version != file.Version {
			request = update.Request{Entry: file.Entry, Source: file.Name, Appended: file.Appended, Stored: known.Stored, Previewed: known.Previewed}
			if err := errors.Join(r.draw(&request, known.Served, true), r.draw(&request, known.Partial, false)); err != nil {
				return err
			}
		}
		request.Accesses, request.Updates = known.Accesses, known.Updates
		r.put(request, owed)
	}
	return err
}

func (r *Requests) put(request update.Request, owed map[int64]int64) {
	wish := r.wanted[request.Path]
	request.Urgent = r.rules.IsUrgent(request.Source) || r.in.Hurried(request.Path)
	request.OnDemand = (r.Pull || r.rules.IsOnDemand(request.Source)) && !request.Urgent
	request.Dormant = request.OnDemand && wish == unwanted
	request.Awaited = wish == missing || request.OnDemand && wish != unwanted
	request.Account = update.Account(budget.ClassOf(request.Remaining(), request.Urgent, request.OnDemand))
	r.Dispatcher.Put(request)
	if owed[request.Version.Counter] = request.Remaining(); request.Dormant {
		owed[request.Version.Counter] = state.Dormant
	} else if !request.Previewed && preview.Suits(request.Entry) {
		r.pictures[request.Path] = true
	}
}

// Review judges the queue anew if the folder's rules have changed, or a file was hurried.
func (r *Requests) Review(view View) error {
	owed := map[int64]int64{}
	if view.Rules != r.rules || view.hurried != r.hurried {
		r.rules, r.hurried = view.Rules, view.hurried
		for _, request := range r.Dispatcher.Requests() {
			r.put(request, owed)
		}
	}
	r.prefetch(owed)
	if err := r.in.State.Owe(r.Server, owed); err != nil || view.kept == r.kept && !r.forsaken {
		return err
	}
	r.kept, r.forsaken = view.kept, false
	return r.retract()
}

// NextPicture returns the most valuable picture that has no preview and takes longer
// than the link needs for so many bytes. It returns each version once.
func (r *Requests) NextPicture(bytes int64) (best update.Request, found bool) {
	for path := range r.pictures {
		request, ok := r.Dispatcher.Request(path)
		if !ok || request.Dormant || request.Previewed || !preview.Suits(request.Entry) || request.Remaining() <= bytes {
			delete(r.pictures, path)
		} else if r.Dispatcher.Admits(request) && (!found || r.Dispatcher.Precedes(request, best)) {
			best, found = request, true
		}
	}
	if found {
		best.Previewed = true
		r.Dispatcher.Put(best)
	}
	return best, found
}
