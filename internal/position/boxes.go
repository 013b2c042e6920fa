package position

import (
	"iter"
	"strings"
)

// box is the unit of MP4, QuickTime, HEIF and JPEG XL.
type box struct {
	kind        string
	whole, body region
}

// boxes yields the boxes of r, the last one perhaps cut short. Whatever follows them comes as a box without a kind.
func boxes(r region) iter.Seq[box] {
	return func(yield func(box) bool) {
		at := int64(0)
		for r.has(at, 8) {
			header := int64(8)
			size := r.big(at, 4)
			kind := r.text(at+4, 4)
			switch {
			case size == 1:
				size = r.big(at+8, 8)
				header = 16
			case size == 0 && kind != "\x00\x00\x00\x00":
				size = r.size - at
			}
			if size < header || size > r.size-at && !isPrintable(kind) {
				break
			}
			whole := r.sub(at, size)
			if !yield(box{kind, whole, whole.from(header)}) {
				return
			}
			at += whole.size
		}
		if rest := r.from(at); rest.has(0, 8) {
			yield(box{"", rest, rest})
		}
	}
}

func isPrintable(kind string) bool {
	return !strings.ContainsFunc(strings.TrimPrefix(kind, "\xa9"), func(c rune) bool { return c < ' ' || c > '~' })
}

// child returns the body of the box at the end of a path of kinds. It is empty if there is none.
func child(r region, path ...string) region {
	if len(path) == 0 {
		return r
	}
	for b := range boxes(r) {
		if b.kind == path[0] {
			return child(b.body, path[1:]...)
		}
	}
	return r.sub(0, 0)
}

// drop turns the box into free space.
func (b box) drop() {
	b.whole.sub(4, 4).fill([]byte("free"))
	b.body.fill(zeros)
}

// boxFile is a file of boxes, whose offsets count from its start.
type boxFile struct {
	region
	// telemetry has the tracks whose samples can hold a position, by their IDs.
	telemetry map[int64]*track
}

// fragmentsTailBytes is how much of its end is searched of a fragmented file without telemetry.
const fragmentsTailBytes = 256 << 10

func cleanBoxFile(r region) {
	file := &boxFile{region: r, telemetry: map[int64]*track{}}
	described := false
	var media region
	for b := range boxes(r) {
		if b.kind == "moof" && described && len(file.telemetry) == 0 {
			// The fragments are only sound and pictures, and may be a great many.
			sweep(r.onward(b.whole).last(fragmentsTailBytes))
			break
		}
		switch b.kind {
		case "moov", "meta":
			described = described || b.whole.big(0, 4) <= b.whole.size
		case "mdat":
			if media.size == 0 {
				media = b.body
			}
		}
		file.cleanBox(b)
	}
	if !described && media.size > 0 {
		checkUndescribed(media)
	}
	cleanInsta360(r)
}

func (f *boxFile) cleanBoxes(r region) {
	f.scan.nested(func() {
		for b := range boxes(r) {
			f.cleanBox(b)
			if size := b.whole.big(0, 4); size != b.whole.size && size != 1 && !b.whole.blank() {
				// The boxes do not add up, so a wrong size may have led into the middle of one.
				f.cleanStrayBoxes(r)
			}
		}
	})
}

func (f *boxFile) cleanBox(b box) {
	switch b.kind {
	case "mdat", "mdia", "sidx", "mfra", "jxlc", "jxlp", "jbrd", "jp2c", "iprp", "idat":
		// These are structure and media. A track's samples and an item's data are reached from their descriptions.
		f.checkOverrun(b)
	case "moov", "udta", "NCDT":
		f.cleanBoxes(b.body)
	case "trak":
		f.cleanTrack(b.body)
		f.cleanBoxes(b.body)
		f.cleanBoxes(child(b.body, "mdia", "udta"))
	case "mvex":
		f.readFragmentDefaults(b.body)
	case "moof":
		f.cleanFragment(b)
	case "meta":
		f.cleanMeta(b.body)
	case "ilst":
		cleanItemList(b.body, nil)
	case coordinatesMagic, "@xyz":
		if hasFigure(b.body.read(4, maxPropertyBytes)) {
			b.drop()
		}
	case "loci":
		cleanLocationBox(b)
	case "Exif":
		cleanEXIFItem(b.body)
	case "XMP_", "xml ":
		cleanXMP(b.body)
	case "brob":
		f.cleanCompressedBox(b)
	case "cmov":
		if holdsPositionPacked(child(b.body, "cmvd").from(4), cleanBoxFile) {
			f.scan.withhold(notRewritable)
		}
	default:
		f.cleanVendorBox(b)
	}
}

// checkOverrun sweeps the end of a box that claims more than there is. Its size may be damaged, and hide other boxes.
func (f *boxFile) checkOverrun(b box) {
	if size := b.whole.big(0, 4); size > b.whole.size {
		tail := b.body.last(vendorBytes)
		sweep(tail)
		f.cleanStrayBoxes(tail)
	}
}
