package position

import (
	"encoding/binary"
	"slices"
)

// headerBytes is how much of its beginning is searched of a format that has its tags there.
const headerBytes = 64 << 10

// cleanTags cleans a list of tags in any format that writes each name shortly before its value,
// and the cover pictures among them.
func cleanTags(r region) {
	cleanVendorData(r)
	const picture = "metadata_block_picture="
	r.search([]string{picture}, true, func(_ string, at int64) int64 {
		cleanBase64(r.sub(at, r.little(at-4, 4)).from(int64(len(picture))))
		return 0
	})
}

// cleanWideTags is cleanTags for a list that may be in UTF-16, at any offset.
func cleanWideTags(r region) {
	cleanTags(r)
	r = r.sub(0, vendorBytes)
	cleanText(r.narrow(0))
	cleanText(r.from(1).narrow(0))
}

func cleanASF(r region) { cleanWideTags(r.sub(0, r.little(16, 8))) }

func cleanCAF(r region) { cleanTags(r.sub(0, headerBytes)) }

// cleanID3 cleans the tag before an MP3, whose size has seven bits in each byte.
func cleanID3(r region) {
	var size int64
	for _, b := range r.read(6, 4) {
		size = size<<7 | int64(b&0x7f)
	}
	cleanWideTags(r.sub(10, size))
}

// cleanFLV cleans the scripts among the first tags, where the metadata is.
func cleanFLV(r region) {
	const typeScript, tagHeaderBytes = 18, 11
	for at := r.big(5, 4) + 4; at < headerBytes && r.has(at, tagHeaderBytes); {
		body := r.sub(at+tagHeaderBytes, r.big(at+1, 3))
		if r.big(at, 1) == typeScript {
			cleanTags(body)
		}
		at += tagHeaderBytes + body.size + 4
	}
}

func cleanFLAC(r region) {
	const lastBlock = 0x80
	for at := int64(4); r.has(at, 4); {
		block := r.sub(at+4, r.big(at+1, 3))
		cleanTags(block)
		if r.big(at, 1)&lastBlock != 0 {
			return
		}
		at += 4 + block.size
	}
}

// checkNUT withholds a file with a position, since NUT checksums and repeats its headers.
func checkNUT(r region) {
	if holdsPosition(r.sub(0, headerBytes), cleanText) {
		r.scan.withhold(notRewritable)
	}
}

// oggPages returns the pages before the first that has media, which has a time.
func oggPages(r region) (pages, bodies []region) {
	const fixedBytes = 27
	for at := int64(0); r.has(at, fixedBytes) && r.text(at, 4) == "OggS" && r.little(at+6, 8) <= 0; {
		if len(pages) >= maxParts {
			r.scan.withhold(tooIntricate)
		}
		segments := r.big(at+fixedBytes-1, 1)
		size := fixedBytes + segments
		for _, length := range r.read(at+fixedBytes, segments) {
			size += int64(length)
		}
		page := r.sub(at, size)
		pages = append(pages, page)
		bodies = append(bodies, page.from(fixedBytes+segments))
		at += size
	}
	return pages, bodies
}

// cleanOgg cleans the comments, and gives each page that has changed its new checksum.
func cleanOgg(r region) {
	const checksumAt = 22
	pages, bodies := oggPages(r)
	cleaned := r.scan.cleanCopy(r.scan.join(bodies).load(), cleanTags)
	if cleaned == nil {
		return
	}
	for i, page := range pages {
		original := page.load()
		if original == nil {
			return
		}
		length := bodies[i].size
		data := slices.Concat(original[:page.size-length], cleaned[:length])
		cleaned = cleaned[length:]
		clear(data[checksumAt:][:4])
		binary.LittleEndian.PutUint32(data[checksumAt:], oggChecksum(data))
		page.rewrite(data)
	}
}

// oggChecksum is CRC-32 without the reflection that package crc32 has built in.
func oggChecksum(page []byte) (sum uint32) {
	for _, b := range page {
		sum ^= uint32(b) << 24
		for range 8 {
			sum = sum<<1 ^ 0x04c11db7*(sum>>31)
		}
	}
	return sum
}
