// Package preview makes the smaller JPEGs of a picture: one that stands in for it on its way or in
// a gallery, and a copy to read.
package preview

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"slices"

	"github.com/bep/imagemeta"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// leastBytes is the size below which a preview would be too large a part of its picture.
	leastBytes = 300_000
	// A preview's longer side has so many pixels, and it takes at most so many bytes. So does a copy.
	previewSide, previewBytes = 640, 48 << 10
	copySide, copyBytes       = 1600, 350_000
)

// Suits reports whether a file may have a preview, by its name and size.
func Suits(e protocol.Entry) bool {
	ending := extension(string(e.Path))
	return !e.Private && e.Size >= leastBytes && (slices.Contains(jpegExtensions, ending) || ending == ".png")
}

// Make returns an upright preview, without the picture's metadata. It waits until the process has
// memory to spare for decoding. If source fails, the error wraps that of source.
func Make(source io.ReaderAt, size int64) ([]byte, error) {
	return reduce(source, size, previewSide, previewBytes, 60)
}

// Copy is Make for a picture that fills a screen.
func Copy(source io.ReaderAt, size int64) ([]byte, error) {
	return reduce(source, size, copySide, copyBytes, 80)
}

// watchedSource remembers a failure to read, which decoders would take for a damaged picture.
type watchedSource struct {
	source io.ReaderAt
	err    error
}

func (w *watchedSource) ReadAt(p []byte, at int64) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.source.ReadAt(p, at)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func reduce(source io.ReaderAt, size int64, side, mostBytes, quality int) ([]byte, error) {
	watched := &watchedSource{source: source}
	whole := io.NewSectionReader(watched, 0, size)
	var small []byte
	p, err := planFor(whole, side)
	if err == nil {
		cost := p.bytes
		if p.alone {
			cost = budgetBytes
		}
		withinBudget(cost, func() {
			small, err = convert(p, whole, side, mostBytes, quality)
			p = plan{} // It refers to the decoder's memory.
		})
	}
	if watched.err != nil {
		return nil, fmt.Errorf("reading the picture: %w", watched.err)
	}
	return small, err
}

func convert(p plan, source *io.SectionReader, side, mostBytes, quality int) ([]byte, error) {
	picture, err := p.decode()
	if err != nil {
		return nil, err
	}
	small := upright(shrink(picture, fitted(p.size, side)), orientation(rewound(source), p.meta))
	var out bytes.Buffer
	for ; err == nil && quality > 0 && (out.Len() == 0 || out.Len() > mostBytes); quality -= 18 {
		out.Reset()
		err = jpeg.Encode(&out, small, &jpeg.Options{Quality: quality})
	}
	// The buffer may have grown far beyond the last attempt, and callers keep the result.
	return bytes.Clone(out.Bytes()), err
}

// orientation returns EXIF's tag of that name. Like a browser, it takes a picture
// whose metadata cannot be read for upright.
func orientation(picture io.ReadSeeker, format imagemeta.ImageFormat) (tag uint16) {
	_, _ = imagemeta.Decode(imagemeta.Options{R: picture, ImageFormat: format, Sources: imagemeta.EXIF,
		HandleTag: func(t imagemeta.TagInfo) error {
			if t.Tag != "Orientation" {
				return nil
			}
			tag, _ = t.Value.(uint16)
			return imagemeta.ErrStopWalking
		}})
	return tag
}

func upright(stored *image.RGBA, orientation uint16) *image.RGBA {
	if orientation < 2 || orientation > 8 {
		return stored
	}
	// By orientation: which of the stored axes run backwards. From 5 on they also swap.
	backX, backY := [9]bool{2: true, 3: true, 7: true, 8: true}[orientation], [9]bool{3: true, 4: true, 6: true, 7: true}[orientation]
	place := func(p image.Point) image.Point {
		if orientation >= 5 {
			return image.Pt(p.Y, p.X)
		}
		return p
	}
	size := stored.Rect.Size()
	shown := image.NewRGBA(image.Rectangle{Max: place(size)})
	for y := range size.Y {
		for x := range size.X {
			p := image.Pt(x, y)
			if backX {
				p.X = size.X - 1 - x
			}
			if backY {
				p.Y = size.Y - 1 - y
			}
			p = place(p)
			shown.SetRGBA(p.X, p.Y, stored.RGBAAt(x, y))
		}
	}
	return shown
}
