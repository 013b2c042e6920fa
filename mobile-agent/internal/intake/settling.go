package intake

import (
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

const (
	// A file is read once it has been left alone for quietSmall or, from largeFile
	// bytes, when it may be a copy in progress, for quietLarge, unless it was moved in.
	quietSmall, quietLarge = 80 * time.Millisecond, time.Second
	largeFile              = 64 << 10
	// quietCoarse is for file systems whose times cannot tell two writes apart.
	quietCoarse = 2100 * time.Millisecond
	// A file that is never left alone is read every impatience, unless it grows by
	// more than folder.LogRate. So is one that keeps growing, since each version costs 2 KB.
	impatience = 4 * time.Second
	// heldPoll is how often a file is looked at that is held back.
	heldPoll = 250 * time.Millisecond
	// together lets files that were written one after another be announced at
	// once, so that priority decides among them.
	together = 150 * time.Millisecond
)

// settling holds the files that are still being written, by name.
type settling map[string]unsettled

type unsettled struct {
	folder.File
	// seen is when it was first found as it is, and due when to look again.
	seen, due time.Time
	// since and sinceSize are where its growth is measured from.
	since     time.Time
	sinceSize int64
	// largest is its greatest size since then. A file that is rewritten in place is smaller
	// only while it is being written, or once in a while.
	largest int64
	movedIn bool
}

// settled reports whether a file that has changed may be read now, and whether that
// is although it has not come to rest.
func (s settling) settled(now time.Time, file folder.File, h hint) (settled, restless bool) {
	u, known := s[file.Name]
	if !known {
		u.since, u.sinceSize = now, file.Size
	}
	if u.Stamp != file.Stamp {
		u.File, u.seen, u.movedIn = file, now, h == movedIn && !known
	}
	need := quietFor(file)
	if u.movedIn && need == quietLarge {
		need = quietSmall
	}
	// The file system's clock may be ahead of ours.
	quiet := max(now.Sub(u.seen), now.Sub(file.Changed))
	u.largest = max(u.largest, file.Size)
	if busy := now.Sub(u.since); busy >= 2*impatience || busy >= impatience && file.Size >= u.largest*9/10 {
		if float64(file.Size-u.sinceSize) <= folder.LogRate*busy.Seconds() {
			restless = quiet < need
		}
		u.since, u.sinceSize = now, file.Size
	}
	if quiet >= need || restless {
		delete(s, file.Name)
		return true, restless
	}
	u.due = now.Add(need - quiet)
	s[file.Name] = u
	return false, false
}

// hold keeps a file that has settled waiting, and counts its patience as spent.
func (s settling) hold(now time.Time, file folder.File) {
	s[file.Name] = unsettled{File: file, seen: now, due: now.Add(heldPoll), since: now.Add(-impatience), sinceSize: file.Size, largest: file.Size}
}

func quietFor(file folder.File) time.Duration {
	switch {
	case file.Changed.Nanosecond() == 0:
		return quietCoarse
	case file.Size >= largeFile:
		return quietLarge
	}
	return quietSmall
}

// next is when to look again, or zero.
func (s settling) next() (due time.Time) {
	for _, u := range s {
		due = earliest(due, u.due.Add(together))
	}
	return due
}

func (s settling) addDue(now time.Time, names map[string]hint) {
	for name, u := range s {
		if _, named := names[name]; !named && !now.Before(u.due) {
			names[name] = touched
		}
	}
}
