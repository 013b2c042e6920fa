package preview

import (
	"image"
	"image/draw"
)

// rows is a decoded picture that is read from top to bottom.
type rows struct {
	size image.Point
	// read fills in red, green and blue, in the first three of every four bytes.
	read func(y int, row []byte)
}

// rowsOf puts white behind what is transparent.
func rowsOf(picture image.Image) rows {
	bounds := picture.Bounds()
	return rows{size: bounds.Size(), read: func(y int, row []byte) {
		strip := &image.RGBA{Pix: row, Stride: len(row), Rect: image.Rect(0, 0, bounds.Dx(), 1)}
		draw.Draw(strip, strip.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(strip, strip.Rect, picture, bounds.Min.Add(image.Pt(0, y)), draw.Over)
	}}
}

// fitted returns a size whose longer side is at most so long.
func fitted(size image.Point, most int) image.Point {
	longer := int64(max(size.X, size.Y))
	if longer <= int64(most) {
		return size
	}
	scale := func(side int) int { return int(max(int64(side)*int64(most)/longer, 1)) }
	return image.Pt(scale(size.X), scale(size.Y))
}

// shrink gives each pixel the mean of the area that it covers. Beside its result it takes the memory
// of a row, where the scalers of x/image/draw take 32 bytes times the new width times the old height.
func shrink(picture rows, size image.Point) *image.RGBA {
	size = image.Pt(min(size.X, picture.size.X), min(size.Y, picture.size.Y))
	small := image.NewRGBA(image.Rectangle{Max: size})
	row := make([]byte, 4*picture.size.X)
	narrowed := make([]int64, 4*size.X)
	sums := make([]int64, 4*size.X)
	whole := area(picture.size)
	lastRead := -1
	overlaps(picture.size.Y, size.Y, func(from, to int, weight int64, complete bool) {
		if from != lastRead {
			lastRead = from
			picture.read(from, row)
			narrow(row, narrowed)
		}
		for i, value := range narrowed {
			sums[i] += value * weight
		}
		if complete {
			for i, sum := range sums {
				small.Pix[to*small.Stride+i] = byte((sum + whole/2) / whole)
			}
			clear(sums)
		}
	})
	return small
}

// narrow sums a row into fewer pixels, which are opaque.
func narrow(row []byte, narrowed []int64) {
	clear(narrowed)
	overlaps(len(row)/4, len(narrowed)/4, func(from, to int, weight int64, _ bool) {
		pixel, sum := row[4*from:][:3], narrowed[4*to:][:4]
		sum[0] += int64(pixel[0]) * weight
		sum[1] += int64(pixel[1]) * weight
		sum[2] += int64(pixel[2]) * weight
		sum[3] += 255 * weight
	})
}

// overlaps lays a line of many pixels over one of few, and visits each pair that overlaps. The weights
// of one of the few add up to many, and complete says that they have.
func overlaps(many, few int, visit func(from, to int, weight int64, complete bool)) {
	fromLeft, toLeft := few, many
	for from, to := 0, 0; to < few; {
		weight := min(fromLeft, toLeft)
		fromLeft -= weight
		toLeft -= weight
		visit(from, to, int64(weight), toLeft == 0)
		if fromLeft == 0 {
			from++
			fromLeft = few
		}
		if toLeft == 0 {
			to++
			toLeft = many
		}
	}
}
