package preview

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/png"
	"io"
	"slices"

	"github.com/bep/imagemeta"
	"golang.org/x/image/webp"
)

// bufferBytes is how much of a source is read at a time. It holds any segment of a JPEG.
const bufferBytes = 64 << 10

// plan is what a picture's header says about decoding it.
type plan struct {
	size image.Point
	// bytes is the most memory that decoding takes, garbage included.
	bytes int64
	// alone says that the file could make its decoder take more than its header shows.
	alone  bool
	decode func() (rows, error)
	meta   imagemeta.ImageFormat
}

func area(size image.Point) int64 { return int64(size.X) * int64(size.Y) }

// planFor reads a picture's header. It fails if the picture cannot be made so small within the limits.
func planFor(source *io.SectionReader, side int) (p plan, err error) {
	mostPixels := int64(25e6)
	head := bytesAt(source, 0, 12)
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xd8")):
		mostPixels = 64e6
		p, err = planJPEG(rewound(source), side)
		p.meta = imagemeta.JPEG
	case bytes.HasPrefix(head, []byte("\x89PNG")):
		p, err = planPNG(source)
	case bytes.HasPrefix(head, []byte("GIF8")):
		p, err = planWhole(source, imagemeta.GIF, gif.DecodeConfig, gif.Decode)
		// An interlaced frame is copied once.
		p.bytes = 2 * area(p.size)
	case bytes.HasSuffix(head, []byte("WEBP")):
		p, err = planWebP(source)
	default:
		err = image.ErrFormat
	}
	// Shrinking takes a row, the small picture, that picture upright, and its JPEG.
	p.bytes += 4*int64(p.size.X) + 10*area(fitted(p.size, side)) + 4*bufferBytes
	switch {
	case err != nil:
	case area(p.size) == 0:
		err = errors.New("it has no pixels")
	case area(p.size) > mostPixels:
		err = fmt.Errorf("it has over %d million pixels", mostPixels/1e6)
	case p.bytes > budgetBytes:
		err = fmt.Errorf("decoding it would take over %d MiB of memory", budgetBytes>>20)
	}
	return p, err
}

func rewound(r *io.SectionReader) *io.SectionReader { return io.NewSectionReader(r, 0, r.Size()) }

// bytesAt has zeros for what cannot be read, which the decoder then fails on.
func bytesAt(source io.ReaderAt, at int64, length int) []byte {
	data := make([]byte, length)
	_, _ = source.ReadAt(data, at)
	return data
}

// planWhole plans for a decoder that yields the picture at its full size.
func planWhole(source *io.SectionReader, meta imagemeta.ImageFormat,
	measure func(io.Reader) (image.Config, error), decode func(io.Reader) (image.Image, error),
) (plan, error) {
	config, err := measure(bufio.NewReader(rewound(source)))
	return plan{size: image.Pt(config.Width, config.Height), meta: meta, decode: func() (rows, error) {
		picture, err := decode(bufio.NewReaderSize(rewound(source), bufferBytes))
		if err != nil {
			return rows{}, err
		}
		if picture.Bounds().Empty() {
			return rows{}, errors.New("it has no pixels")
		}
		return rowsOf(picture), nil
	}}, err
}

// maxChunks is how many chunks are looked through for the one that decides the cost. After that the worst is assumed.
const maxChunks = 1000

func planPNG(source *io.SectionReader) (plan, error) {
	const gray, paletted = 0, 3
	p, err := planWhole(source, imagemeta.PNG, png.DecodeConfig, png.Decode)
	header := bytesAt(source, 0, 29)
	depth, colorType, interlaced := header[24], header[25], header[28] != 0
	pixelBytes := int64(4)
	if colorType == paletted || colorType == gray && !hasTransparentColor(source) {
		pixelBytes = 1
	}
	if depth == 16 {
		pixelBytes *= 2
	}
	// The decoder also keeps two rows.
	p.bytes = pixelBytes * (area(p.size) + 2*int64(p.size.X))
	if interlaced {
		// Each pass is a picture of its own, and together they are as large as the whole.
		p.bytes = 2*p.bytes + 2*pixelBytes*int64(p.size.X)
	}
	if err == nil && string(header[12:16]) != "IHDR" {
		err = png.FormatError("it does not begin with its header")
	}
	return p, err
}

func hasTransparentColor(source io.ReaderAt) bool {
	at := int64(8)
	for range maxChunks {
		chunk := bytesAt(source, at, 8)
		if kind := string(chunk[4:]); kind == "tRNS" || kind == "IDAT" {
			return kind == "tRNS"
		}
		at += 12 + int64(binary.BigEndian.Uint32(chunk))
	}
	return true
}

func planWebP(source *io.SectionReader) (plan, error) {
	p, err := planWhole(source, imagemeta.WebP, webp.DecodeConfig, webp.Decode)
	// A lossless plane takes four bytes a pixel, two more while a palette is unpacked, and some for its transforms.
	losslessBytes := area(p.size) * 27 / 4
	// A lossy one is read whole, and takes a byte and a half for each pixel of its macroblocks.
	lossyBytes := area(p.size.Add(image.Pt(16, 16)))*13/8 + source.Size()
	switch firstPlane(source) {
	case "VP8 ":
		p.bytes = lossyBytes
	case "VP8L":
		p.bytes = losslessBytes
		// The decoder builds as many Huffman trees as the file asks for, up to 130 MB of them.
		p.alone = true
	default:
		p.bytes = losslessBytes + area(p.size) + lossyBytes
		p.alone = true
	}
	return p, err
}

// firstPlane returns the type of a WebP's first chunk with pixels.
func firstPlane(source io.ReaderAt) string {
	at := int64(12)
	for range maxChunks {
		chunk := bytesAt(source, at, 8)
		if kind := string(chunk[:4]); slices.Contains([]string{"VP8 ", "VP8L", "ALPH"}, kind) {
			return kind
		}
		at += 8 + (int64(binary.LittleEndian.Uint32(chunk[4:]))+1)&^1
	}
	return ""
}
