package position

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	pngMagic = "\x89PNG\r\n\x1a\n"
	// chunkOverhead is what a chunk takes beside its data: length, type and checksum.
	chunkOverhead = 12
	// paddingType names a chunk that is private, optional and safe to copy, so that decoders skip it.
	paddingType = "paDd"
)

var (
	chunkType = regexp.MustCompile(`^[A-Za-z]{4}$`)
	// profileHeader is the name and the length before ImageMagick's hexadecimal digits.
	profileHeader = regexp.MustCompile(`^\s*\S+\s+\d+\s`)
)

// cleanPNG returns where the chunks end.
func cleanPNG(r region) int64 {
	at := int64(len(pngMagic))
	found := r.scan.found
	var related []region
	for r.has(at, 8) && chunkType.Match(r.read(at+4, 4)) {
		length := r.big(at, 4)
		kind := r.text(at+4, 4)
		chunk := r.sub(at, length+chunkOverhead)
		switch kind {
		case "IDAT", "fdAT", "iCCP", "IEND":
		case "tEXt", "zTXt", "iTXt":
			cleanTextChunk(chunk, kind, length)
			if chunk.from(8).startsWith("exif:GPS") && len(related) < maxParts {
				related = append(related, chunk)
			}
		default:
			cleanBinaryChunk(chunk, kind, length)
		}
		if kind == "IEND" || !r.has(at, length+chunkOverhead) {
			at += 8
			break
		}
		at += chunk.size
	}
	if r.scan.found > found {
		for _, chunk := range related {
			dropChunk(chunk)
		}
	}
	return min(at, r.size)
}

func encodeChunk(kind string, data []byte) []byte {
	chunk := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(data))), []byte(kind), data)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

func paddingChunk(size int64) []byte {
	return encodeChunk(paddingType, make([]byte, max(size-chunkOverhead, 0)))
}

func dropChunk(chunk region) {
	if chunk.size <= maxLoaded {
		chunk.rewrite(paddingChunk(chunk.size))
	}
}

func cleanBinaryChunk(chunk region, kind string, length int64) {
	clean := sweep
	if strings.EqualFold(kind, "exif") {
		clean = cleanEXIF
	} else if length > maxLoaded {
		return
	}
	if cleaned := chunk.scan.cleanCopy(chunk.sub(8, length).load(), clean); cleaned != nil {
		chunk.rewrite(encodeChunk(kind, cleaned))
	}
}

// cleanTextChunk cleans XMP, ImageMagick's profiles, and the tags that ImageMagick copies out of EXIF.
func cleanTextChunk(chunk region, kind string, length int64) {
	keyword, _, _ := strings.Cut(chunk.text(8, 80), "\x00")
	var clean func(region)
	switch {
	case strings.HasPrefix(keyword, "XML:"):
		clean = cleanXMP
	case strings.HasPrefix(keyword, "Raw profile type") && !strings.HasSuffix(keyword, " icc") && !strings.HasSuffix(keyword, " icm"):
		clean = cleanHexProfile
	case coordinateKey.MatchString(keyword) || locationKey.MatchString(keyword):
		if _, text, _ := splitTextChunk(chunk.sub(8, length), kind); isPositionTag(keyword, text[:min(len(text), maxPropertyBytes)]) {
			dropChunk(chunk)
		}
		return
	default:
		return
	}
	header, text, compressed := splitTextChunk(chunk.sub(8, length), kind)
	cleaned := chunk.scan.cleanCopy(text, clean)
	switch {
	case cleaned == nil:
	case compressed:
		rewriteCompressed(chunk, kind, slices.Concat(header, deflate(cleaned)))
	default:
		chunk.rewrite(encodeChunk(kind, slices.Concat(header, cleaned)))
	}
}

// splitTextChunk returns what comes before a chunk's text, and the text itself, unpacked.
func splitTextChunk(body region, kind string) (header, text []byte, compressed bool) {
	data := body.load()
	_, text, _ = bytes.Cut(data, zeros)
	switch {
	case kind == "zTXt" && len(text) > 0:
		compressed = true
		text = text[1:]
	case kind == "iTXt" && len(text) > 1:
		compressed = text[0] != 0
		_, text, _ = bytes.Cut(text[2:], zeros) // This is the language.
		_, text, _ = bytes.Cut(text, zeros)     // This is the translated keyword.
	}
	header = data[:len(data)-len(text)]
	if compressed {
		text = body.scan.inflate(text)
	}
	return header, text, compressed
}

// rewriteCompressed pads a chunk that has shrunk. One that has grown is dropped.
func rewriteCompressed(chunk region, kind string, data []byte) {
	spare := chunk.size - chunkOverhead - int64(len(data))
	switch {
	case spare < 0:
		dropChunk(chunk)
	case spare < chunkOverhead:
		// Decoders stop at the end of the compressed stream.
		chunk.rewrite(encodeChunk(kind, slices.Concat(data, make([]byte, spare))))
	default:
		chunk.rewrite(slices.Concat(encodeChunk(kind, data), paddingChunk(spare)))
	}
}

// cleanHexProfile cleans EXIF, XMP or Photoshop's resources that are written in hexadecimal digits.
func cleanHexProfile(r region) {
	text := r.load()
	start := len(profileHeader.Find(text))
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'f' }
	digits := slices.DeleteFunc(slices.Clone(text[start:]), func(b byte) bool { return !isDigit(b) })
	profile, _ := hex.AppendDecode(nil, digits) // An odd digit at the end is left as it is.
	cleaned := r.scan.cleanCopy(profile, cleanEXIF)
	if cleaned == nil {
		return
	}
	digits = hex.AppendEncode(digits[:0], cleaned)
	text = slices.Clone(text)
	for i := start; i < len(text) && len(digits) > 0; i++ {
		if isDigit(text[i]) {
			text[i] = digits[0]
			digits = digits[1:]
		}
	}
	r.fill(text)
}

func (s *scan) inflate(packed []byte) []byte {
	reader, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			s.withhold(damaged)
		}
		return nil
	}
	return s.unpack(reader)
}

func deflate(data []byte) []byte {
	var packed bytes.Buffer
	// The level is valid, and writing to memory cannot fail.
	writer, _ := zlib.NewWriterLevel(&packed, zlib.BestCompression)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}
