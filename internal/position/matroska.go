package position

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// These are IDs of Matroska's elements.
const (
	idSegment      = 0x18538067
	idSeekHead     = 0x114d9b74
	idSeekPosition = 0x53ac
	idTracks       = 0x1654ae6b
	idTrackNumber  = 0xd7
	idTrackType    = 0x83
	idCodec        = 0x86
	idCluster      = 0x1f43b675
	idBlockGroup   = 0xa0
	idBlock        = 0xa1
	idSimpleBlock  = 0xa3
	idAttachments  = 0x1941a469
	idAttachedFile = 0x61a7
	idFileData     = 0x465c
	idTags         = 0x1254c367
	idTag          = 0x7373
	idSimpleTag    = 0x67c8
	idTagName      = 0x45a3
	idTagString    = 0x4487
	idChecksum     = 0xbf
	idVoid         = 0xec
)

// element is the unit of Matroska and WebM.
type element struct {
	id          int64
	whole, body region
}

// variableNumber reads a number whose first byte gives its length. The length is 0 if there is none.
func variableNumber(r region, at int64) (n, length int64) {
	length = int64(bits.LeadingZeros8(uint8(r.big(at, 1)))) + 1
	if length > 8 || !r.has(at, length) {
		return 0, 0
	}
	return r.big(at, length) & (1<<(7*length) - 1), length
}

// elements yields those of r. One of unknown size takes all the rest.
func elements(r region) iter.Seq[element] {
	return func(yield func(element) bool) {
		for at := int64(0); ; {
			_, idBytes := variableNumber(r, at)
			size, sizeBytes := variableNumber(r, at+idBytes)
			if idBytes == 0 || sizeBytes == 0 {
				return
			}
			if size == 1<<(7*sizeBytes)-1 {
				size = r.size
			}
			whole := r.sub(at, idBytes+sizeBytes+size)
			if !yield(element{r.big(at, idBytes), whole, whole.from(idBytes + sizeBytes)}) {
				return
			}
			at += whole.size
		}
	}
}

// member returns the body of the first child with an ID. It is empty if there is none.
func (e element) member(id int64) region {
	for inner := range elements(e.body) {
		if inner.id == id {
			return inner.body
		}
	}
	return e.body.sub(0, 0)
}

func (e element) number(id int64) int64 {
	value := e.member(id)
	return value.big(0, min(value.size, 8))
}

// matroska is one segment.
type matroska struct {
	region
	// telemetry has what cleans the blocks of each track that can hold a position.
	telemetry map[int64]func(region)
}

// cleanMatroska reads what comes before the first cluster, what the index lists, and the end.
func cleanMatroska(r region) {
	segment := element{body: r}.member(idSegment)
	m := &matroska{region: segment, telemetry: map[int64]func(region){}}
	for e := range elements(segment) {
		if e.id == idCluster {
			m.cleanClusters(segment.onward(e.whole))
			break
		}
		m.cleanOnce(e)
	}
	// Tags that no index lists, or that damage has cut off, lie near one end.
	for _, end := range r.ends(2 * windowBytes) {
		end.search([]string{"\x12\x54\xc3\x67"}, false, func(_ string, at int64) int64 {
			m.cleanFirst(r.onward(end).from(at))
			return 0
		})
	}
}

func (m *matroska) cleanFirst(r region) {
	for e := range elements(r) {
		if e.id != idCluster {
			m.cleanOnce(e)
		}
		return
	}
}

func (m *matroska) cleanOnce(e element) { e.whole.once("element", func() { m.clean(e) }) }

func (m *matroska) clean(e element) {
	switch e.id {
	case idSeekHead:
		for seek := range elements(e.body) {
			m.cleanFirst(m.from(seek.number(idSeekPosition)))
		}
	case idTracks:
		m.readTracks(e)
	case idSimpleTag:
		if isPositionTag(e.member(idTagName).text(0, maxNameBytes), e.member(idTagString).read(0, maxPropertyBytes)) {
			// The tag has a name and a value, so it is longer than this header.
			e.whole.replace(binary.BigEndian.AppendUint64([]byte{idVoid}, uint64(1<<56|(e.whole.size-9))))
			return
		}
		m.cleanChildren(e)
	case idTags, idTag, idAttachments, idAttachedFile, idCluster, idBlockGroup:
		m.cleanChildren(e)
	case idFileData, idVoid:
		sweepEnds(e.body, vendorBytes)
		if e.id == idVoid {
			cleanText(e.body.sub(0, windowBytes))
		}
	case idBlock, idSimpleBlock:
		number, length := variableNumber(e.body, 0)
		if clean := m.telemetry[number]; clean != nil {
			clean(e.body.from(length + 3))
		}
	}
}

// cleanChildren also voids the element's checksum, if anything in it has changed.
func (m *matroska) cleanChildren(e element) {
	found := m.scan.found
	m.scan.nested(func() { m.cleanAll(e.body) })
	if m.scan.found > found && e.body.big(0, 1) == idChecksum {
		e.body.sub(0, 6).replace([]byte{idVoid, 0x84})
	}
}

// cleanAll takes the children of a cluster of unknown size for its siblings, since the next cluster ends it.
func (m *matroska) cleanAll(r region) {
	for more := true; more; {
		more = false
		for e := range elements(r) {
			if e.id == idCluster && e.whole.start+e.whole.size == r.start+r.size && e.body.big(0, 1) != idChecksum {
				r = e.body
				more = true
				break
			}
			m.clean(e)
		}
	}
}

func (m *matroska) readTracks(tracks element) {
	const typeSubtitle, typeMetadata = 0x11, 0x21
	for entry := range elements(tracks.body) {
		kind := entry.number(idTrackType)
		codec := entry.member(idCodec)
		switch {
		case len(m.telemetry) >= maxParts:
		case codec.startsWith("V_MJPEG"):
			m.telemetry[entry.number(idTrackNumber)] = func(frame region) { cleanJPEGHeader(frame) }
		case kind == typeSubtitle || kind == typeMetadata:
			m.telemetry[entry.number(idTrackNumber)] = cleanSubtitle
		}
	}
}

// cleanClusters reads all clusters only if the first ones have a position.
func (m *matroska) cleanClusters(clusters region) {
	if len(m.telemetry) > 0 && holdsPosition(clusters.sub(0, maxLoaded), m.cleanAll) {
		m.cleanAll(clusters)
	}
}
