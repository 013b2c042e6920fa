package position

// These are tags of TIFF and of the formats that build on it.
const (
	tagStripOffsets   = 0x0111
	tagSubDirectories = 0x014a
	tagPreviewOffset  = 0x0201
	tagXMP            = 0x02bc
	tagEXIFDirectory  = 0x8769
	tagColorProfile   = 0x8773
	tagGPSDirectory   = 0x8825
	tagMakerNote      = 0x927c
	tagOriginalRaw    = 0xc68c
)

// These are types of TIFF's fields.
const (
	typeByte           = 1
	typeASCII          = 2
	typeRational       = 5
	typeUndefined      = 7
	typeSignedRational = 10
	typeFloat          = 11
	typeDouble         = 12
	typeDirectory      = 13
	typeDirectory8     = 18
)

// typeBytes has the size of one value of each type.
var typeBytes = [...]int64{1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}

const (
	// maxFields is more than any real directory has.
	maxFields = 1024
	// tiffSweepBytes is how much of each end is swept for what no directory leads to.
	tiffSweepBytes = 1 << 20
)

// tiff is a TIFF file, a raw file that is built like one, or a block of EXIF.
type tiff struct {
	region
	littleEndian bool
	// offsetBytes and countBytes are the sizes of an offset and of a directory's count. BigTIFF has larger ones.
	offsetBytes, countBytes int64
}

// field is an entry of a directory.
type field struct {
	tag, kind    int64
	entry, value region
}

func openTIFF(r region) (t tiff, ok bool) {
	order := r.text(0, 2)
	t = tiff{region: r, littleEndian: order == "II", offsetBytes: 4, countBytes: 2}
	if t.number(r, 2, 2) == '+' && t.number(r, 4, 2) == 8 {
		t.offsetBytes = 8
		t.countBytes = 8
	}
	return t, order == "II" || order == "MM"
}

func (t tiff) number(r region, at, length int64) int64 {
	if t.littleEndian {
		return r.little(at, length)
	}
	return r.big(at, length)
}

func (t tiff) firstDirectory() int64 { return t.number(t.region, t.offsetBytes, t.offsetBytes) }

func (t tiff) entryBytes() int64 { return 4 + 2*t.offsetBytes }

// entries returns the table of the directory at an offset.
func (t tiff) entries(directory int64) region {
	if directory < 8 {
		return t.sub(0, 0)
	}
	count := min(max(t.number(t.region, directory, t.countBytes), 0), maxFields)
	return t.from(directory).sub(t.countBytes, count*t.entryBytes())
}

func (t tiff) fields(directory int64) []field { return t.fieldsOf(t.entries(directory)) }

// fieldsOf leaves out the entries of unknown types.
func (t tiff) fieldsOf(entries region) (fields []field) {
	entries.read(0, entries.size) // One read of the source then serves all entries.
	for at := int64(0); entries.has(at, t.entryBytes()); at += t.entryBytes() {
		entry := entries.sub(at, t.entryBytes())
		kind := t.number(entry, 2, 2)
		if kind >= int64(len(typeBytes)) || typeBytes[kind] == 0 {
			continue
		}
		length := min(t.number(entry, 4, t.offsetBytes), t.size) * typeBytes[kind]
		value := entry.sub(4+t.offsetBytes, length)
		if length > t.offsetBytes {
			value = t.sub(t.number(entry, 4+t.offsetBytes, t.offsetBytes), length)
		}
		fields = append(fields, field{tag: t.number(entry, 0, 2), kind: kind, entry: entry, value: value})
	}
	return fields
}

// cleanTIFF cleans a whole file.
func cleanTIFF(r region) {
	cleanEXIF(r)
	t, _ := openTIFF(r)
	for _, end := range r.ends(tiffSweepBytes) {
		t.cleanUnlinkedGPSIn(end)
	}
	sweepEnds(r, tiffSweepBytes)
}

// cleanEXIF cleans the directories, and what they lead to. A block without a header is swept.
func cleanEXIF(r region) {
	r.once("tiff", func() {
		if t, ok := openTIFF(r); ok {
			t.cleanDirectories(t.firstDirectory())
			t.cleanUnlinkedGPS()
		}
		sweepPart(r, r.sub(0, 2*windowBytes))
	})
}

// cleanDirectories cleans a chain of directories.
func (t tiff) cleanDirectories(directory int64) {
	for t.has(directory, t.countBytes) && t.scan.firstVisit(visit{"directory", t.store, t.start + directory, t.size}) {
		entries := t.entries(directory)
		found := t.scan.found
		fields := t.fieldsOf(entries)
		// The GPS directory comes first, or a sweep of a field that overlaps it would take it for a stray one.
		for _, f := range fields {
			if f.tag == tagGPSDirectory {
				t.cleanGPS(t.number(f.value, 0, max(typeBytes[f.kind], 4)))
			}
		}
		for _, f := range fields {
			t.scan.nested(func() { t.cleanField(f) })
		}
		for _, f := range fields {
			// A DNG can carry the file that it was converted from, compressed, with the same position.
			if f.tag == tagOriginalRaw && t.scan.found > found {
				f.value.erase()
			}
		}
		if entries.size == 0 {
			return
		}
		directory = t.number(t.from(directory), t.countBytes+entries.size, t.offsetBytes)
	}
}

func (t tiff) cleanField(f field) {
	width := typeBytes[f.kind]
	switch {
	case f.tag == tagEXIFDirectory, f.tag == tagSubDirectories, f.kind == typeDirectory, f.kind == typeDirectory8:
		for at := int64(0); width >= 4 && at < maxFields*width && f.value.has(at, width); at += width {
			t.cleanDirectories(t.number(f.value, at, width))
		}
	case f.tag == tagPreviewOffset, f.tag == tagStripOffsets:
		cleanJPEGHeader(t.from(t.number(f.value, 0, width)))
	case f.tag == tagXMP:
		cleanXMP(f.value)
	case f.tag == tagMakerNote:
		t.cleanUnlinkedGPSIn(f.value.sub(0, tiffSweepBytes))
		cleanVendorData(f.value)
	case f.tag == tagColorProfile, f.tag == tagOriginalRaw:
		// Neither holds anything that a sweep would know.
	case (f.kind == typeByte || f.kind == typeUndefined) && f.value.size > 64:
		sweepEnds(f.value, tiffSweepBytes)
	}
}

// cleanRAF cleans a raw file of Fujifilm's, whose metadata is that of the JPEG within it.
func cleanRAF(r region) {
	const previewOffset, previewLength = 84, 88
	preview := r.sub(r.big(previewOffset, 4), r.big(previewLength, 4))
	if preview.startsWith(jpegMagic) {
		cleanJPEG(preview)
	}
	sweepEnds(r, tiffSweepBytes)
}
