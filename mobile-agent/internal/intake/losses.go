package intake

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// Files that vanish less than atOnce apart go at once. The wait also covers an
	// editor that deletes a file before it writes it.
	atOnce = time.Second
	// fewFiles is the least number of files of which losing half is suspicious.
	fewFiles = 10
)

// losses are the files that have vanished, and what tells a move from a deletion.
type losses struct {
	missing map[protocol.Path]state.File
	// fresh says when each went that is yet to be judged.
	fresh map[protocol.Path]time.Time
	// latest is when the folder last shrank, by shrunk files in all. One that gains
	// a file for each that it loses may go on for ever, and is not waited for.
	latest time.Time
	shrunk int
	// arrivals counts the contents that appeared meanwhile, and added the new paths.
	arrivals map[protocol.Digest]int
	added    int
}

func (l *losses) note(file state.File) {
	if _, noted := l.missing[file.Path]; !noted && !file.Held {
		l.fresh[file.Path] = time.Now()
		if shrunk := len(l.fresh) - l.added; shrunk > l.shrunk || len(l.fresh) == 1 {
			l.latest, l.shrunk = time.Now(), shrunk
		}
	}
	l.missing[file.Path] = file
}

func (l *losses) forget(path protocol.Path) {
	delete(l.missing, path)
	delete(l.fresh, path)
}

func (l *losses) arrived(digest protocol.Digest, newPath bool) {
	if l.arrivals[digest]++; newPath {
		l.added++
	}
}

// resolveLosses turns missing files into deletions, or holds them. If it is too
// early to tell, it returns when to call again.
func (in *Intake) resolveLosses(now time.Time) (due time.Time, err error) {
	l := &in.losses
	if len(l.missing) > 0 {
		if due = l.latest.Add(atOnce); now.Before(due) {
			return due, nil
		}
		if in.moveUnderWay(now) {
			return time.Time{}, nil // It has its own time to be looked at.
		}
		if err := in.deleteOrHold(now); err != nil {
			return due, err
		}
	}
	if len(l.missing) == 0 {
		in.confirmed.Store(false) // They have come back first.
	}
	if in.elsewhere {
		if err := in.State.SetFolder(in.Folder.Dir); err != nil {
			return due, err
		}
		in.elsewhere = len(l.fresh) > 0
	}
	clear(l.arrivals)
	l.added, l.shrunk, in.ConfirmDeletions = 0, len(l.fresh), false
	if len(l.fresh) == 0 {
		return time.Time{}, nil
	}
	l.latest = now
	return now.Add(atOnce), nil
}

// moveUnderWay reports whether a file yet to be read may be one that is missing. A private file may
// also have been saved anew, so for a while it is sought among files of any size.
func (in *Intake) moveUnderWay(now time.Time) bool {
	sizes := map[int64]bool{}
	unread := false
	for _, u := range in.settling {
		// One that waits for its snapshot may wait for ever, if that is in a batch with the missing file.
		sizes[u.Size] = sizes[u.Size] || !in.spool.Holds(u.Path)
		unread = unread || sizes[u.Size]
	}
	for _, file := range in.losses.missing {
		justGone := now.Sub(in.losses.fresh[file.Path]) < impatience
		if sizes[file.Size] || file.Private && justGone && unread {
			return true
		}
	}
	return false
}

func (in *Intake) deleteOrHold(now time.Time) error {
	l := &in.losses
	present, err := in.State.Present()
	if err != nil {
		return err
	}
	before := present - l.added
	var records, doubtful []state.File
	confirmed, kept := in.confirmed.Swap(false), 0
	for _, file := range l.missing {
		if !file.Held && file.Stamp != state.Kept {
			present--
		}
		switch moved := l.arrivals[file.Digest] > 0; {
		case !moved && now.Sub(l.fresh[file.Path]) < atOnce: // It may yet come back.
		case !moved && in.rules.IsKept(file.Name) && !in.rules.IsIgnored(file.Name):
			file.Stamp, file.Held = state.Kept, false
			records, kept = append(records, file), kept+1
		case moved || in.ConfirmDeletions || confirmed && file.Held || in.rules.IsIgnored(file.Name):
			l.arrivals[file.Digest]--
			records = append(records, deletion(file))
		case !file.Held:
			doubtful = append(doubtful, file)
		}
	}
	hold := present+len(in.settling) == 0 || (before >= fewFiles || in.elsewhere) && 2*len(doubtful) > before
	for _, file := range doubtful {
		if file.Held = true; !hold {
			file = deletion(file)
		}
		records = append(records, file)
	}
	if hold && len(doubtful) > 0 {
		in.Log.Warn("deletions are held, in case a drive is missing or this is the wrong folder; if they are meant, confirm them in the console, or run publish again with --confirm-deletions",
			"files", len(doubtful))
	}
	if !hold && len(doubtful) > 0 {
		in.Log.Info("deleted", "path", doubtful[0].Path, "files", len(doubtful))
	}
	for _, file := range records {
		if l.forget(file.Path); file.Held {
			l.missing[file.Path] = file
		}
		in.spool.Forget(file.Path)
	}
	slices.SortFunc(records, func(a, b state.File) int { return cmp.Compare(a.Path, b.Path) })
	defer in.publish(func(v *View) { v.kept += kept })
	return in.record(&survey{records: records})
}

func deletion(file state.File) state.File {
	return state.File{Entry: protocol.Entry{Path: file.Path, Deleted: true}}
}

// Disown deletes files that home has from an earlier device, unless they may be in a
// part of the folder that cannot be read. Any goroutine may call it.
func (in *Intake) Disown(files []protocol.File) error {
	view, _ := in.View()
	skipped := map[string]error{}
	for _, s := range view.Skipped {
		skipped[norm.NFC.String(s.Name)] = s.Cause
	}
	var paths []protocol.Path
	for _, file := range files {
		if !unreadable(skipped, string(file.Path)) {
			paths = append(paths, file.Path)
		}
	}
	if len(paths) > 0 {
		in.Log.Info("deleted", "path", paths[0], "files", len(paths))
	}
	defer in.Recorded()
	return in.State.Disown(paths)
}
