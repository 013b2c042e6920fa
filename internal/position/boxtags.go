package position

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
)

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
		if item.kind == "" {
			// This is a numbered tag that is cut off.
			item.body = item.whole.from(8)
		}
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
