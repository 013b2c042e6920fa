// Package preview makes the smaller JPEGs of a picture: one that stands in for it on its way or in
// a gallery, and a copy to read.
package preview

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // A gallery shows its first frame.
	"image/jpeg"
	_ "image/png" // For image.Decode.
	"io"
	"slices"

	"github.com/bep/imagemeta"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // As PNG.

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// leastBytes is the size below which a preview would be too large a part of its picture.
	leastBytes = 300_000
	// A preview's longer side has so many pixels, and it takes at most so many bytes. So does a copy.
	previewSide, previewBytes = 640, 48 << 10
	copySide, copyBytes       = 1600, 350_000
)

// formats has the most pixels that are decoded. Either takes about 100 MB.
var formats = map[string]struct {
	meta   imagemeta.ImageFormat
	pixels int64
}{"jpeg": {imagemeta.JPEG, 64e6}, "png": {imagemeta.PNG, 25e6}, "webp": {imagemeta.WebP, 25e6}, "gif": {imagemeta.GIF, 25e6}}

// Suits reports whether a file may have a preview, by its name and size.
func Suits(e protocol.Entry) bool {
	ending := extension(string(e.Path))
	return !e.Private && e.Size >= leastBytes && (slices.Contains(jpegExtensions, ending) || ending == ".png")
}

// Make returns an upright preview, without the picture's metadata.
func Make(source io.ReaderAt, size int64) ([]byte, error) {
	return reduce(io.NewSectionReader(source, 0, size), previewSide, previewBytes, 60)
}

// Copy is Make for a picture that fills a screen.
func Copy(source io.ReaderAt, size int64) ([]byte, error) {
	return reduce(io.NewSectionReader(source, 0, size), copySide, copyBytes, 80)
}

func rewound(r *io.SectionReader) *io.SectionReader { return io.NewSectionReader(r, 0, r.Size()) }

// measure fails for a picture that cannot be decoded, as far as its header tells.
func measure(source *io.SectionReader) (format string, err error) {
	config, format, err := image.DecodeConfig(rewound(source))
	if err == nil && int64(config.Width)*int64(config.Height) > formats[format].pixels {
		err = fmt.Errorf("it has over %d million pixels", formats[format].pixels/1e6)
	}
	return format, err
}

func reduce(source *io.SectionReader, side, mostBytes, quality int) ([]byte, error) {
	format, err := measure(source)
	if err != nil {
		return nil, err
	}
	picture, _, err := image.Decode(rewound(source))
	if err != nil {
		return nil, err
	}
	// The quick scaler only samples, and the good one takes memory by the source's height.
	small := upright(shrink(shrink(picture, 2*side, draw.ApproxBiLinear), side, draw.BiLinear), orientation(rewound(source), formats[format].meta))
	var out bytes.Buffer
	for ; err == nil && quality > 0 && (out.Len() == 0 || out.Len() > mostBytes); quality -= 18 {
		out.Reset()
		err = jpeg.Encode(&out, small, &jpeg.Options{Quality: quality})
	}
	return out.Bytes(), err
}

// shrink also puts white behind what is transparent.
func shrink(picture image.Image, most int, scaler draw.Scaler) *image.RGBA {
	size := picture.Bounds().Size()
	if longer := max(size.X, size.Y); longer > most {
		size = image.Pt(max(size.X*most/longer, 1), max(size.Y*most/longer, 1))
	}
	small := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	scaler.Scale(small, small.Rect, picture, picture.Bounds(), draw.Over, nil)
	return small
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
