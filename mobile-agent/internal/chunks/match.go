package chunks

import (
	"cmp"
	"crypto/sha256"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/fieldcast/fieldcast/protocol"
)

// Version is a content and its list, if that is known.
type Version struct {
	protocol.Content
	List List
}

// Match returns, in order, the longest of the runs that next shares with base. It
// reads at most one chunk of source, which holds next.
func Match(base, next Version, source io.ReaderAt, most int) []protocol.Run {
	if base.List == nil {
		hash := sha256.New()
		if base.Size < min(LeastFile, next.Size) && read(hash, source, 0, base.Size) && protocol.Digest(hash.Sum(nil)) == base.Digest {
			return []protocol.Run{{Range: protocol.Range{Length: base.Size}}}
		}
		return nil
	}
	runs := withTail(shared(base.List, next.List), base, source)
	if len(runs) > most {
		slices.SortFunc(runs, func(a, b protocol.Run) int { return cmp.Compare(b.Length, a.Length) })
		runs = runs[:most]
		slices.SortFunc(runs, func(a, b protocol.Run) int { return cmp.Compare(a.Start, b.Start) })
	}
	return runs
}

func read(to io.Writer, source io.ReaderAt, start, length int64) bool {
	_, err := io.CopyN(to, io.NewSectionReader(source, start, length), length)
	return err == nil
}

func shared(base, next List) (runs []protocol.Run) {
	offsets, first := make([]int64, 0, base.count()), make(map[uint64]int32, base.count())
	for offset, c := range base.all() {
		if _, seen := first[c.hash]; !seen {
			first[c.hash] = int32(len(offsets))
		}
		offsets = append(offsets, offset)
	}
	// Of equal chunks, the one that carries a run on is best.
	following := base.count()
	for offset, c := range next.all() {
		if following < base.count() && base.at(following) == c {
			runs[len(runs)-1].Length += c.length
			following++
		} else if i, ok := first[c.hash]; ok && base.at(int(i)) == c {
			runs, following = append(runs, protocol.Run{Range: protocol.Range{Start: offset, Length: c.length}, From: offsets[i]}), int(i)+1
		} else {
			following = base.count()
		}
	}
	return runs
}

// withTail adds the base's last chunk if the file goes on after it. No boundary ended
// that chunk, so the new list lacks it, and an append would send it again.
func withTail(runs []protocol.Run, base Version, source io.ReaderAt) []protocol.Run {
	last := base.List.at(base.List.count() - 1)
	before := base.Size - last.length
	if before == 0 && len(runs) == 0 {
		runs = []protocol.Run{{}}
	}
	if n := len(runs) - 1; n >= 0 && runs[n].From+runs[n].Length == before {
		if hash := xxhash.New(); read(hash, source, runs[n].End(), last.length) && hash.Sum64() == last.hash {
			runs[n].Length += last.length
		}
	}
	return slices.DeleteFunc(runs, func(r protocol.Run) bool { return r.Length == 0 })
}
