package position

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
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
			size, header := r.big(at, 4), int64(8)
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
			sweep(r.from(b.whole.start - r.start).last(fragmentsTailBytes))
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
		}
	})
}

func (f *boxFile) cleanBox(b box) {
	switch b.kind {
	case "ftyp", "mdat", "mvhd", "tkhd", "mdia", "edts", "sidx", "mfra", "jxlc", "jxlp", "jbrd", "jp2c", "hdlr", "keys", "iloc", "iinf", "iprp", "idat":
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
		if hasFigure(bytes.TrimLeft(b.body.read(4, maxPropertyBytes), "\x00")) {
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
		tail.search([]string{"moov"}, false, func(_ string, at int64) int64 {
			if movie := tail.from(at - 4); movie.text(12, 4) == "mvhd" {
				f.cleanBoxes(movie)
			}
			return 0
		})
	}
}

// cleanLocationBox cleans the location of 3GPP: a language, a name, a role, and then the coordinates.
func cleanLocationBox(b box) {
	name := b.body.from(6)
	length := name.index("\x00") + 1
	if name.startsWith("\xfe\xff") {
		length = 2 * (name.narrow(1).index("\x00") + 1)
	}
	if !name.sub(length+1, 8).blank() {
		b.drop()
	}
}

func (f *boxFile) cleanMeta(body region) {
	// QuickTime's box lacks the version and the flags that MP4's has.
	if body.big(0, 4) == 0 {
		body = body.from(4)
	}
	var keys []string
	for key := range boxes(child(body, "keys").from(8)) {
		if len(keys) < maxParts {
			keys = append(keys, key.body.text(0, maxNameBytes))
		}
	}
	f.cleanItems(body)
	f.scan.nested(func() {
		for b := range boxes(body) {
			if b.kind == "ilst" {
				cleanItemList(b.body, keys)
			} else {
				f.cleanBox(b)
			}
		}
	})
}

// cleanItemList cleans the tags of Apple's and Android's videos. A tag's kind is its name, or its number among keys.
func cleanItemList(list region, keys []string) {
	found := list.scan.found
	var related []box
	for item := range boxes(list) {
		key := item.kind
		if number := item.whole.big(4, 4); number >= 1 && number <= int64(len(keys)) {
			key = keys[number-1]
		} else if key == "----" {
			key = child(item.body, "name").text(4, maxNameBytes)
		}
		value := child(item.body, "data").read(8, maxPropertyBytes)
		unnamed := item.kind == key && !isPrintable(key)
		switch {
		case isPositionTag(key, value), unnamed && isPositionTag("location", item.body.read(0, maxPropertyBytes)):
			item.drop()
		case strings.Contains(key, ".location.") && len(related) < maxParts:
			related = append(related, item)
		default:
			sweepEnds(item.body, vendorBytes)
		}
	}
	if list.scan.found > found {
		for _, item := range related {
			item.drop()
		}
	}
}

// cleanCompressedBox cleans EXIF or XMP that JPEG XL holds in Brotli. A box that no longer fits is dropped.
func (f *boxFile) cleanCompressedBox(b box) {
	kind := b.body.text(0, 4)
	clean := sweep
	if kind == "Exif" {
		clean = cleanEXIFItem
	}
	content := f.scan.unpack(brotli.NewReader(bytes.NewReader(b.body.from(4).load())))
	cleaned := f.scan.cleanCopy(content, clean)
	if cleaned == nil {
		return
	}
	var packed bytes.Buffer
	// Writing to memory cannot fail.
	writer := brotli.NewWriterLevel(&packed, 9)
	_, _ = writer.Write(cleaned)
	_ = writer.Close()
	size := int64(12 + packed.Len())
	if spare := b.whole.size - size; spare >= 8 {
		b.whole.replace(slices.Concat(boxHeader(size, "brob"), []byte(kind), packed.Bytes(), boxHeader(spare, "free")))
	} else {
		b.drop()
	}
}

func boxHeader(size int64, kind string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(size)), kind...)
}

// holdsPositionPacked is holdsPosition for data in zlib's format.
func holdsPositionPacked(r region, clean func(region)) bool {
	return r.scan.cleanCopy(r.scan.inflate(r.load()), clean) != nil
}
