package position

import (
	"cmp"
	"slices"
)

// These bound the time and the memory that one file can take.
const (
	// maxWork is the most bytes that are looked at, counting each time anew.
	maxWork = 1 << 30
	// stepWork is what any look counts for, beside its bytes.
	stepWork = 64
	// maxReads bounds the calls of the source.
	maxReads = 500_000
	// maxDepth bounds structures within structures, and maxVisits their number.
	maxDepth, maxVisits = 24, 200_000
	// maxLoaded is the most metadata that is unpacked or rewritten at once.
	maxLoaded = 8 << 20
	// maxPatchData bounds the data of all patches together.
	maxPatchData = 8 << 20
)

// These are the reasons for withholding a file.
const (
	tooIntricate  = "its metadata is too large or too intricate to be searched for a position"
	tooMany       = "it holds a position in more places than can be cleaned"
	damaged       = "its metadata is damaged, and a position may remain in it"
	unfinished    = "it is an unfinished or damaged recording with positions among its frames"
	amongFrames   = "it holds positions inside its video stream"
	inArchive     = "it is an archive or a document in which a file holds a position"
	notRewritable = "it holds a position in metadata that cannot be rewritten in place"
	inDump        = "it is a listing of a photo's or a video's metadata, with the position"
)

// scan is the state of one call of Find. Once it has stopped, every read comes back empty, which
// ends the parsers without their checking each read.
type scan struct {
	workLeft  int64
	depth     int
	visited   map[visit]bool
	patches   []Patch
	patchData int
	// found counts the changes so far, including those to unpacked copies.
	found    int
	withheld string
	err      error
}

// visit names a structure that has been parsed, so that offsets which form a loop end.
type visit struct {
	kind        string
	store       store
	start, size int64
}

func newScan(size int64) *scan {
	// A small file gets a small allowance, which still lets it unpack metadata of the largest size.
	return &scan{workLeft: min(8*maxLoaded+64*min(size, maxWork), maxWork)}
}

func (s *scan) stopped() bool { return s.err != nil || s.withheld != "" }

// withhold stops the scan. The first reason is kept.
func (s *scan) withhold(reason string) { s.withheld = cmp.Or(s.withheld, reason) }

// spend reports whether the scan may look at so many more bytes.
func (s *scan) spend(bytes int64) bool {
	s.workLeft -= bytes + stepWork
	if s.workLeft < 0 {
		s.withhold(tooIntricate)
	}
	return !s.stopped()
}

// firstVisit reports whether the structure is new to the scan, and remembers it.
func (s *scan) firstVisit(v visit) bool {
	if s.visited[v] {
		return false
	}
	if len(s.visited) >= maxVisits {
		s.withhold(tooIntricate)
		return false
	}
	if s.visited == nil {
		s.visited = map[visit]bool{}
	}
	s.visited[v] = true
	return true
}

// nested runs parse one level deeper.
func (s *scan) nested(parse func()) {
	if s.depth >= maxDepth {
		s.withhold(tooIntricate)
		return
	}
	s.depth++
	parse()
	s.depth--
}

func (s *scan) add(p Patch) {
	if len(s.patches) > 0 {
		last := &s.patches[len(s.patches)-1]
		if last.end() == p.Offset && len(p.Data) == 1 && slices.Equal(last.Data, p.Data) {
			last.Length += p.Length
			return
		}
	}
	s.patchData += len(p.Data)
	if len(s.patches) >= MaxPatches || s.patchData > maxPatchData {
		s.withhold(tooMany)
		return
	}
	s.patches = append(s.patches, p)
}

// report puts the patches in order. Where two overlap, the one that starts first wins.
func (s *scan) report() (Report, error) {
	if s.err != nil {
		return Report{}, s.err
	}
	if s.withheld != "" {
		return Report{Withheld: s.withheld}, nil
	}
	slices.SortStableFunc(s.patches, func(a, b Patch) int { return cmp.Compare(a.Offset, b.Offset) })
	ordered := s.patches[:0]
	var covered int64
	for _, patch := range s.patches {
		if patch.end() > covered {
			ordered = append(ordered, patch.within(covered, patch.end()))
			covered = patch.end()
		}
	}
	return Report{Patches: ordered}, nil
}
