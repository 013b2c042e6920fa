package preview

import (
	"image"
	"image/color"
	"math"
)

// zigzag has the horizontal and vertical frequency of each coefficient, in the order of coding.
var zigzag = func() (order []image.Point) {
	for diagonal := range 15 {
		for step := range diagonal + 1 {
			place := image.Pt(step, diagonal-step)
			if diagonal%2 == 1 {
				place = image.Pt(diagonal-step, step)
			}
			if place.X < 8 && place.Y < 8 {
				order = append(order, place)
			}
		}
	}
	return order
}()

// pixels turns the coefficients into a picture of kept eighths of the full size.
func (d *jpegDecoder) pixels() rows {
	planes := make([][]byte, len(d.components))
	for i, c := range d.components {
		planes[i] = d.plane(c)
	}
	size := image.Pt(divideUp(d.size.X*d.kept, 8), divideUp(d.size.Y*d.kept, 8))
	return rows{size: size, read: func(y int, row []byte) {
		for i, c := range d.components {
			samples := planes[i][y*c.sampling.Y/d.unit.Y*c.blocks.X*d.kept:]
			for x := range size.X {
				row[4*x+i] = samples[x*c.sampling.X/d.unit.X]
			}
		}
		d.convertToRGB(row)
	}}
}

// plane applies the inverse cosine transform, of the size kept, to each block of a component.
func (d *jpegDecoder) plane(c *component) []byte {
	n := d.kept
	var steps [64]float32
	for i, slot := range d.slots {
		if slot >= 0 {
			steps[slot] = float32(d.quantizers[c.quantizer][i])
		}
	}
	// waves has the weight of each frequency at each pixel.
	var waves [8][8]float32
	for pixel := range n {
		waves[0][pixel] = math.Sqrt2 / 4
		for frequency := 1; frequency < n; frequency++ {
			waves[frequency][pixel] = float32(math.Cos(float64((2*pixel+1)*frequency)*math.Pi/float64(2*n)) / 2)
		}
	}
	stride := c.blocks.X * n
	plane := make([]byte, stride*c.blocks.Y*n)
	for index := range c.blocks.X * c.blocks.Y {
		var across [8][8]float32
		for slot, coefficient := range c.coefficients[index*n*n:][:n*n] {
			for x := 0; x < n && coefficient != 0; x++ {
				across[slot/n][x] += float32(coefficient) * steps[slot] * waves[slot%n][x]
			}
		}
		corner := index/c.blocks.X*n*stride + index%c.blocks.X*n
		for y := range n {
			for x := range n {
				sample := float32(128.5)
				for frequency := range n {
					sample += across[frequency][x] * waves[frequency][y]
				}
				plane[corner+y*stride+x] = byte(min(max(sample, 0), 255))
			}
		}
	}
	return plane
}

// convertToRGB is given a row with four bytes for each pixel's components.
func (d *jpegDecoder) convertToRGB(row []byte) {
	count := len(d.components)
	rgb := count == 3 && !d.jfif && (d.untransformed || d.components[0].id == 'R')
	for ; len(row) >= 4; row = row[4:] {
		switch {
		case count == 1:
			row[1], row[2] = row[0], row[0]
		case count == 3 && !rgb:
			row[0], row[1], row[2] = color.YCbCrToRGB(row[0], row[1], row[2])
		case count == 4 && d.adobe && !d.untransformed:
			cyan, magenta, yellow := color.YCbCrToRGB(row[0], row[1], row[2])
			row[0], row[1], row[2] = color.CMYKToRGB(cyan, magenta, yellow, 255-row[3])
		case count == 4:
			// Adobe's inks are stored inverted, and other writers follow that.
			row[0], row[1], row[2] = color.CMYKToRGB(255-row[0], 255-row[1], 255-row[2], 255-row[3])
		}
	}
}
