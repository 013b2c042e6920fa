package intake

import (
	"errors"

	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Started records that a transfer begins.
func (r *Requests) Started(requests []update.Request) error {
	entries := make([]protocol.Entry, len(requests))
	for i, request := range requests {
		entries[i] = request.Entry
		r.in.spool.Begun(request.Entry)
	}
	return r.in.State.Sent(entries)
}

// Finished records how transfers ended. The agent forgets work here and in Stats
// only, that is, on the server's word.
func (r *Requests) Finished(outcomes []update.Outcome) error {
	owed := map[int64]int64{}
	var served []protocol.Entry
	for _, o := range outcomes {
		have := o.Verdict == protocol.VerdictHave
		if owed[o.Version.Counter] = o.Remaining(); have {
			owed[o.Version.Counter], served = state.Settled, append(served, o.Entry)
			delete(r.wanted, o.Path)
		}
		if o.Err != nil {
			r.failed(o)
		}
		// What was planned meanwhile did not know how far this would get.
		if next, ok := r.Dispatcher.Request(o.Path); ok && (have || o.Stored > 0) {
			if next.Version != o.Version {
				if err := r.draw(&next, o.Content(), have); err != nil {
					return err
				}
			}
			r.put(next, owed)
		}
	}
	return errors.Join(r.in.State.Owe(r.Server, owed), r.served(served), r.noteCaughtUp())
}

func (r *Requests) failed(o update.Outcome) {
	h := touched
	if protocol.CodeOf(o.Err) == protocol.CodeMismatch {
		if h = suspect; r.in.spool.Snapshot(o.Entry) != "" && len(o.Copies) == 0 && !errors.Is(o.Err, update.ErrChanged) {
			r.in.spool.Done(o.Entry) // The snapshot is damaged.
		}
	}
	if errors.Is(o.Err, update.ErrChanged) {
		h = max(h, overtaken)
	} else {
		r.in.Log.Warn("not stored yet", "path", o.Path, "cause", o.Err)
	}
	r.in.notices.add(o.Source, h)
}

func (r *Requests) served(entries []protocol.Entry) error {
	for _, e := range entries {
		r.in.spool.Done(e)
		r.in.unhurry(e.Path)
		if next, queued := r.Dispatcher.Request(e.Path); queued && next.Version != e.Version && !e.Deleted {
			r.older[e.Path] = e.Content()
		} else {
			delete(r.older, e.Path)
		}
		delete(r.wanted, e.Path)
	}
	return r.in.State.Served(entries)
}
