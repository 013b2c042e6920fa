package position

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"strings"
)

// cursor reads numbers that follow each other.
type cursor struct {
	region
	at int64
}

func (c *cursor) next(length int64) int64 {
	n := c.big(c.at, length)
	c.at += length
	return n
}

// cleanItems cleans the metadata of HEIF and AVIF, which a meta box describes as items.
func (f *boxFile) cleanItems(meta region) {
	cleaners := itemCleaners(child(meta, "iinf"))
	if len(cleaners) == 0 {
		return
	}
	locations := &cursor{region: child(meta, "iloc")}
	version := locations.next(4) >> 24
	sizes := locations.next(2)
	offsetBytes, lengthBytes, baseBytes, indexBytes := sizes>>12, sizes>>8&15, sizes>>4&15, sizes&15
	idBytes := int64(2)
	switch version {
	case 0:
		indexBytes = 0
	case 2:
		idBytes = 4
	}
	for count := locations.next(idBytes); count > 0 && locations.has(locations.at, idBytes); count-- {
		id := locations.next(idBytes)
		source := f.region
		if version > 0 && locations.next(2)&15 == 1 {
			source = child(meta, "idat")
		}
		locations.next(2) // This is the reference to another file.
		base := locations.next(baseBytes)
		var extents []region
		for left := locations.next(2); left > 0 && f.scan.spend(0); left-- {
			locations.next(indexBytes)
			extent := source.from(base + locations.next(offsetBytes))
			if length := locations.next(lengthBytes); length != 0 {
				extent = extent.sub(0, length)
			}
			extents = append(extents, extent)
		}
		if clean := cleaners[id]; clean != nil {
			clean(f.scan.join(extents))
			delete(cleaners, id)
		}
	}
	if len(cleaners) > 0 {
		// Some metadata has no location, so the file is damaged.
		sweep(f.from(8))
	}
}

// itemCleaners returns what cleans each item that is no coded picture, by the item's ID.
func itemCleaners(information region) map[int64]func(region) {
	cleaners := map[int64]func(region){}
	entries := information.from(6)
	if information.big(0, 1) > 0 {
		entries = information.from(8)
	}
	for entry := range boxes(entries) {
		idBytes := int64(2)
		if entry.body.big(0, 1) > 2 {
			idBytes = 4
		}
		id := entry.body.big(4, idBytes)
		description := entry.body.text(6+idBytes, 256)
		switch {
		case len(cleaners) >= maxParts:
			information.scan.withhold(tooIntricate)
		case strings.HasPrefix(description, "Exif"):
			cleaners[id] = cleanEXIFItem
		case strings.HasPrefix(description, "jpeg"), strings.HasPrefix(description, "uri "):
			cleaners[id] = sweep
		case !strings.HasPrefix(description, "mime"):
		case containsAny([]byte(description), "\x00deflate", "\x00gzip", "\x00compress_zlib"):
			cleaners[id] = cleanPackedXMP
		case strings.Contains(description, "xml"):
			cleaners[id] = cleanXMP
		default:
			cleaners[id] = sweep
		}
	}
	return cleaners
}

// cleanEXIFItem cleans EXIF that begins with the offset of its header.
func cleanEXIFItem(r region) {
	exif := r.from(4 + r.big(0, 4))
	if _, ok := openTIFF(exif); !ok {
		exif = r
	}
	cleanEXIF(exif)
}

// cleanPackedXMP withholds a file whose compressed item has a position. Writers differ on which
// wrapper "deflate" means.
func cleanPackedXMP(r region) {
	packed := r.load()
	var text []byte
	if reader, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
		text = r.scan.unpack(reader)
	} else if r.big(0, 1)&15 == 8 && r.big(0, 2)%31 == 0 {
		text = r.scan.inflate(packed)
	} else {
		text = r.scan.unpack(flate.NewReader(bytes.NewReader(packed)))
	}
	if r.scan.cleanCopy(text, cleanXMP) != nil {
		r.scan.withhold(notRewritable)
	}
}
