package position

import (
	"bytes"
	"slices"
)

// These are tags of EXIF's GPS directory.
const (
	tagLatitude             = 0x02
	tagLongitude            = 0x04
	tagDestinationLatitude  = 0x14
	tagDestinationLongitude = 0x16
	tagLastOfGPS            = 0x1f
)

// The entry of a latitude begins so, in either byte order: its tag, and three rationals.
const (
	littleLatitudeEntry = "\x02\x00\x05\x00\x03\x00\x00\x00"
	bigLatitudeEntry    = "\x00\x02\x00\x05\x00\x00\x00\x03"
)

// maxGPSValueBytes is more than any real value has. A longer one is damaged, and may reach into the picture.
const maxGPSValueBytes = 1024

// cleanGPS empties a GPS directory, if it has a fix. Only the version stays, since a directory needs an entry.
func (t tiff) cleanGPS(directory int64) {
	entries := t.entries(directory)
	if !t.cleanGPSValues(t.fieldsOf(entries)) {
		return
	}
	empty := slices.Concat(t.encode(1, t.countBytes), t.encode(0, 2), t.encode(typeByte, 2), t.encode(4, t.offsetBytes), []byte{2, 3, 0, 0})
	// The offset of a next directory follows the entries. It is zero already, or missing.
	t.sub(directory, t.countBytes+entries.size).replace(empty)
}

// cleanGPSValues reports whether the fields have a fix, and if so erases the values that lie outside their entries.
func (t tiff) cleanGPSValues(fields []field) bool {
	for _, f := range fields {
		if f.tag == tagLatitude {
			t.scan.firstVisit(latitudeVisit(f.entry))
		}
	}
	if !slices.ContainsFunc(fields, t.isFix) {
		return false
	}
	for _, f := range fields {
		outside := f.value.start != f.entry.start+4+t.offsetBytes
		switch {
		case f.tag > tagLastOfGPS || !outside:
		case f.value.size <= maxGPSValueBytes:
			f.value.erase()
		case t.isFix(f):
			t.scan.withhold(damaged)
		}
	}
	return true
}

// isFix reports whether a field is a coordinate. Without a fix, cameras write zeros or all ones.
func (t tiff) isFix(f field) bool {
	if !slices.Contains([]int64{tagLatitude, tagLongitude, tagDestinationLatitude, tagDestinationLongitude}, f.tag) {
		return false
	}
	switch f.kind {
	case typeRational, typeSignedRational:
		for at := int64(0); at < 24; at += 8 {
			if numerator := t.number(f.value, at, 4); numerator != 0 && numerator != 0xffffffff {
				return true
			}
		}
	case typeFloat, typeDouble:
		return !f.value.blank()
	case typeASCII:
		return hasFigure(f.value.read(0, maxGPSValueBytes))
	}
	return false
}

func (t tiff) encode(n, length int64) []byte {
	encoded := make([]byte, length)
	for i := range encoded {
		encoded[i] = byte(n >> (8 * i))
	}
	if !t.littleEndian {
		slices.Reverse(encoded)
	}
	return encoded
}

// latitudeVisit is how a scan remembers that it has dealt with the entry of a latitude.
func latitudeVisit(entry region) visit { return visit{"latitude", entry.store, entry.start, 0} }

// isLatitudeEntry reports whether r begins with the entry of a latitude, which that of a longitude follows.
func isLatitudeEntry(r region) bool {
	longitude := bytes.Replace(r.read(0, 8), []byte{tagLatitude}, []byte{tagLongitude}, 1)
	return len(longitude) == 8 && (bytes.Equal(r.read(12, 8), longitude) || bytes.Equal(r.read(24, 8), longitude))
}

// cleanUnlinkedGPS finds GPS directories that nothing points to. Damage leaves them behind, and so
// does an editor that "removes" a position by dropping the pointer.
func (t tiff) cleanUnlinkedGPS() {
	t.cleanUnlinkedGPSIn(t.sub(0, 2*windowBytes))
}

func (t tiff) cleanUnlinkedGPSIn(part region) {
	needle := bigLatitudeEntry
	if t.littleEndian {
		needle = littleLatitudeEntry
	}
	part.search([]string{needle}, false, func(_ string, at int64) int64 {
		entries := part.from(at)
		// Behind another header, the entries' offsets count from there. The sweep comes to them.
		if !isLatitudeEntry(entries) || t.scan.visited[latitudeVisit(entries)] || t.hasHeaderBefore(entries) {
			return 0
		}
		fields := t.fieldsOf(entries.sub(0, tagLastOfGPS*t.entryBytes()))
		count := 0
		for count < len(fields) && fields[count].tag <= tagLastOfGPS && (count == 0 || fields[count].tag > fields[count-1].tag) {
			count++
		}
		if count > 0 && t.isFix(fields[0]) && !t.isLatitude(fields[0].value) {
			t.scan.withhold(damaged)
		}
		if t.cleanGPSValues(fields[:count]) {
			entries.sub(0, int64(count)*t.entryBytes()).erase()
		}
		return 0
	})
}

// hasHeaderBefore reports whether another block of EXIF begins shortly before the entries.
func (t tiff) hasHeaderBefore(entries region) bool {
	return t.sub(0, entries.start-t.start).from(1).last(windowBytes).index(exifMagic, littleTIFFMagic, bigTIFFMagic) >= 0
}

// isLatitude reports whether three rationals can be degrees, minutes and seconds.
func (t tiff) isLatitude(value region) bool {
	for at := int64(0); at < 24; at += 8 {
		if t.number(value, at, 4) > 90*t.number(value, at+4, 4) {
			return false
		}
	}
	return true
}
