package intake

import (
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

const (
	// A file is read once it has been left alone for quietSmall or, from largeFile
	// bytes, when it may be a copy in progress, for quietLarge.
	quietSmall, quietLarge = 80 * time.Millisecond, time.Second
	largeFile              = 64 << 10
	// quietCoarse is for file systems whose times cannot tell two writes apart.
	quietCoarse = 2100 * time.Millisecond
	// A file that is never left alone is read every impatience, unless it grows by
	// more than copyRate bytes a second.
	impatience = 4 * time.Second
	copyRate   = 64_000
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
}

// settled reports whether a file that has changed may be read now.
func (s settling) settled(now time.Time, file folder.File) bool {
	u, known := s[file.Name]
	if !known {
		u.since, u.sinceSize = now, file.Size
	}
	if u.Stamp != file.Stamp {
		u.File, u.seen = file, now
	}
	need := quietFor(file)
	// The file system's clock may be ahead of ours.
	quiet := max(now.Sub(u.seen), now.Sub(file.Changed))
	if busy := now.Sub(u.since); busy >= impatience {
		if float64(file.Size-u.sinceSize) <= copyRate*busy.Seconds() {
			quiet = need
		}
		u.since, u.sinceSize = now, file.Size
	}
	if quiet >= need {
		delete(s, file.Name)
		return true
	}
	u.due = now.Add(need - quiet)
	s[file.Name] = u
	return false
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

func (s settling) addDue(now time.Time, names map[string]bool) {
	for name, u := range s {
		if _, named := names[name]; !named && !now.Before(u.due) {
			names[name] = false
		}
	}
}
