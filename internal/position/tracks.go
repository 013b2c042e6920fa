package position

import (
	"iter"
	"math/rand/v2"
)

// Up to fewSamples, every sample of a track is read. Of a longer track, probes are read first,
// spread over its length, and if none holds a position then the rest are not.
const fewSamples, probes = 20_000, 1000

// track is a track whose samples can hold a position.
type track struct {
	clean func(sample region)
	// pictures says that the samples are frames, which cannot be erased.
	pictures bool
	// defaultSize is that of a sample in a fragment that gives none.
	defaultSize int64
}

func (f *boxFile) cleanTrack(trak region) {
	table := child(trak, "mdia", "minf", "stbl")
	t := trackOf(child(trak, "mdia", "hdlr").text(8, 4), child(table, "stsd").from(8))
	if t == nil {
		return
	}
	header := child(trak, "tkhd")
	id := header.big(12+8*header.big(0, 1), 4)
	if len(f.telemetry) < maxParts {
		f.telemetry[id] = t
	}
	count := child(table, "stsz").big(8, 4)
	switch {
	case t.pictures:
		// A camera that writes EXIF into frames writes it into each.
		if f.probe(table, t, max(count/8, 1)) {
			f.cleanSamples(table, t.clean)
		}
	case count <= fewSamples:
		f.cleanSamples(table, t.clean)
	case f.probe(table, t, count/probes):
		// Erasing takes no reading, and one patch for all samples that lie together.
		f.cleanSamples(table, func(sample region) { sample.fill(zeros) })
	}
}

func (f *boxFile) cleanSamples(table region, clean func(region)) {
	for sample := range f.samples(table) {
		clean(sample)
	}
}

// probe reports whether any sample holds a position, of the first and others that lie about so many apart.
func (f *boxFile) probe(table region, t *track, stride int64) bool {
	// Even steps could keep missing a position that comes at a steady rate among other readings.
	steps := rand.New(rand.NewPCG(1, 1))
	skip := int64(0)
	for sample := range f.samples(table) {
		if skip > 0 {
			skip--
			continue
		}
		if holdsPosition(sample.sub(0, 2*windowBytes), t.clean) {
			return true
		}
		skip = steps.Int64N(2 * stride)
	}
	return false
}

// samples yields what a sample table describes, as far as it lies within the file.
func (f *boxFile) samples(table region) iter.Seq[region] {
	return func(yield func(region) bool) {
		sizes := child(table, "stsz")
		runs := child(table, "stsc").from(8)
		offsets := child(table, "stco").from(8)
		offsetBytes := int64(4)
		if offsets.size == 0 {
			offsets = child(table, "co64").from(8)
			offsetBytes = 8
		}
		const runBytes = 12
		commonSize, count := sizes.big(4, 4), sizes.big(8, 4)
		index := int64(0)
		for chunk := int64(0); offsets.has(chunk*offsetBytes, offsetBytes); chunk++ {
			for runs.has(runBytes, runBytes) && runs.big(runBytes, 4) <= chunk+1 {
				runs = runs.from(runBytes)
			}
			at := offsets.big(chunk*offsetBytes, offsetBytes)
			for left := runs.big(4, 4); left > 0 && index < count && f.scan.spend(stepWork); left-- {
				size := commonSize
				if size == 0 {
					size = sizes.big(12+4*index, 4)
				}
				if !yield(f.sub(at, size)) {
					return
				}
				at += size
				index++
			}
		}
	}
}

func (f *boxFile) readFragmentDefaults(mvex region) {
	for b := range boxes(mvex) {
		if t := f.telemetry[b.body.big(4, 4)]; t != nil && b.kind == "trex" {
			t.defaultSize = b.body.big(16, 4)
		}
	}
}

// These are flags of a track fragment's header, and of its runs.
const (
	hasBaseOffset, hasDescription, hasDefaultDuration, hasDefaultSize, baseIsFragment = 0x1, 0x2, 0x8, 0x10, 0x20000
	hasDataOffset, hasFirstFlags, hasDuration, hasSize, hasFlags, hasTimeOffset       = 0x1, 0x4, 0x100, 0x200, 0x400, 0x800
)

// optional reads a number that is only there if a flag is set.
func (c *cursor) optional(flags, flag, length, otherwise int64) int64 {
	if flags&flag == 0 {
		return otherwise
	}
	return c.next(length)
}

func (f *boxFile) cleanFragment(moof box) {
	start := moof.whole.start - f.start
	// Unless it says otherwise, a track's data follows that of the track before it.
	at := start
	for traf := range boxes(moof.body) {
		if traf.kind != "traf" {
			if traf.kind != "mfhd" {
				f.scan.nested(func() { f.cleanBox(traf) })
			}
			continue
		}
		header := &cursor{region: child(traf.body, "tfhd")}
		flags := header.next(4)
		t := f.telemetry[header.next(4)]
		if t == nil {
			t = &track{clean: func(region) {}}
		}
		if flags&baseIsFragment != 0 {
			at = start
		}
		base := header.optional(flags, hasBaseOffset, 8, at)
		header.optional(flags, hasDescription, 4, 0)
		header.optional(flags, hasDefaultDuration, 4, 0)
		defaultSize := header.optional(flags, hasDefaultSize, 4, t.defaultSize)
		at = base
		for run := range boxes(traf.body) {
			if run.kind == "trun" {
				at = f.cleanRun(&cursor{region: run.body}, t, base, at, defaultSize)
			}
		}
	}
}

// cleanRun cleans the samples of a run, and returns where they end.
func (f *boxFile) cleanRun(run *cursor, t *track, base, at, defaultSize int64) int64 {
	flags := run.next(4)
	count := run.next(4)
	if flags&hasDataOffset != 0 {
		at = base + int64(int32(run.next(4)))
	}
	run.optional(flags, hasFirstFlags, 4, 0)
	for ; count > 0 && run.has(run.at, 0) && f.scan.spend(stepWork); count-- {
		run.optional(flags, hasDuration, 4, 0)
		size := run.optional(flags, hasSize, 4, defaultSize)
		run.optional(flags, hasFlags, 4, 0)
		run.optional(flags, hasTimeOffset, 4, 0)
		t.clean(f.sub(at, size))
		at += size
	}
	return at
}
