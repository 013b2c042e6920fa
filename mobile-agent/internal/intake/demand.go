package intake

import (
	"io"

	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/embeds"
	"github.com/fieldcast/fieldcast/protocol"
)

// For one page, at most prefetchFiles of at most prefetchBytes each are sent unasked.
const prefetchFiles, prefetchBytes = 64, 2 << 20

// wish is what readers have said of a path since the server last got a version of it.
type wish int

const (
	unwanted wish = iota
	// stale readers got an older copy, or are about to ask. missing ones got none.
	stale
	missing
)

// demand is what readers have asked for.
type demand struct {
	wanted map[protocol.Path]wish
	// pages are wanted, and have yet to be searched for what they embed.
	pages []protocol.Path
}

// Want wakes the request that a reader asked for, or moves it forward.
func (r *Requests) Want(want *protocol.Want) error {
	files, err := r.in.State.Latest(want.Version)
	if err != nil || len(files) == 0 {
		return err
	}
	request, ok := r.Dispatcher.Request(files[0].Path)
	if !ok || request.Version != want.Version {
		return nil
	}
	how := stale
	if want.Missing {
		how = missing
	}
	if r.backlog != nil {
		r.wish(request, how, r.backlog)
		return nil
	}
	owed := map[int64]int64{}
	r.wish(request, how, owed)
	return r.in.State.Owe(r.Server, owed)
}

func (r *Requests) wish(request update.Request, how wish, owed map[int64]int64) {
	if r.wanted[request.Path] == unwanted && embeds.Suits(request.Path) {
		r.pages = append(r.pages, request.Path)
	}
	r.wanted[request.Path] = how
	r.put(request, owed)
}

// prefetch wishes for what wanted pages embed, which saves their readers a round trip
// of the uplink for each level.
func (r *Requests) prefetch(owed map[int64]int64) {
	for left := prefetchFiles * len(r.pages); len(r.pages) > 0; r.pages = r.pages[1:] {
		page, ok := r.Dispatcher.Request(r.pages[0])
		if !ok {
			continue
		}
		source, err := r.Open(page)
		if err != nil {
			continue // Its transfer will say so.
		}
		for _, path := range embeds.Find(r.Site, page.Path, io.NewSectionReader(source, 0, page.Size)) {
			request, ok := r.Dispatcher.Request(path)
			if ok && left > 0 && r.wanted[path] == unwanted && !request.Private && request.Remaining() <= prefetchBytes {
				left--
				r.wish(request, r.wanted[page.Path], owed)
			}
		}
		_ = source.Close()
	}
}

// Check has the folder looked at where readers have been.
func (r *Requests) Check(check *protocol.Check) {
	for _, path := range check.Paths[:min(len(check.Paths), protocol.MaxEntries)] {
		if _, err := protocol.ParsePath(string(path)); err == nil && !r.in.Once {
			r.in.notices.check(path)
		}
	}
}
