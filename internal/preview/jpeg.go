package preview

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"io"
	"slices"
	"strings"
)

// These are markers of JPEG.
const (
	markerBaseline, markerExtended, markerProgressive = 0xc0, 0xc1, 0xc2
	markerHuffmanTables, markerLastFrame              = 0xc4, 0xcf
	markerFirstRestart, markerStartOfImage            = 0xd0, 0xd8
	markerEndOfImage, markerStartOfScan               = 0xd9, 0xda
	markerQuantizers, markerRestartInterval           = 0xdb, 0xdd
	markerJFIF, markerAdobe                           = 0xe0, 0xee
)

// maxScans bounds the time that a picture takes, since a scan of a few bytes can visit every block.
// Encoders write about ten.
const maxScans = 100

var errDamagedJPEG = errors.New("it is a damaged JPEG")

// jpegDecoder decodes a JPEG at a fraction of its size, from the lowest frequencies of each block.
// Package image/jpeg only decodes at full size, which takes up to 24 bytes a pixel.
type jpegDecoder struct {
	in          bitReader
	size        image.Point
	progressive bool
	components  []*component
	// unit is the size in blocks of the smallest part that holds all components, and units is how many there are.
	unit, units image.Point
	// kept is how many frequencies of a block's eight are kept each way, and so how many pixels it yields.
	kept int
	// slots has where each coefficient is kept within its block, in the order of coding, or -1.
	slots [64]int

	quantizers      [4][64]uint16
	dcTables        [4]huffmanTable
	acTables        [4]huffmanTable
	restartInterval int
	jfif            bool
	// untransformed is set by an Adobe segment which says that the components are not YCbCr.
	untransformed, adobe bool
}

// component is one channel of a JPEG.
type component struct {
	id byte
	// sampling is how many blocks it has in a unit, and blocks is how many it has in all.
	sampling, blocks image.Point
	quantizer        byte
	coefficients     []int16
	// nonzero has a bit for each coefficient of a block, kept or not. Refining scans cannot be read without.
	nonzero []uint64
}

// planJPEG reads up to the frame's header.
func planJPEG(source io.Reader, side int) (plan, error) {
	d := &jpegDecoder{in: bitReader{source: bufio.NewReaderSize(source, bufferBytes)}}
	for d.components == nil {
		if _, err := d.readSegment(); err != nil {
			return plan{}, err
		}
	}
	d.kept = min(divideUp(8*side, max(d.size.X, d.size.Y)), 8)
	// Each coefficient takes two bytes, and its pixel one.
	blockBytes := int64(3 * d.kept * d.kept)
	if d.progressive {
		blockBytes += 8
	}
	p := plan{size: d.size, decode: d.decode}
	for _, c := range d.components {
		p.bytes += area(c.blocks) * blockBytes
	}
	return p, nil
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// decode reads on from the frame's header.
func (d *jpegDecoder) decode() (rows, error) {
	for i, place := range zigzag {
		d.slots[i] = -1
		if place.X < d.kept && place.Y < d.kept {
			d.slots[i] = place.Y*d.kept + place.X
		}
	}
	for _, c := range d.components {
		c.coefficients = make([]int16, int(area(c.blocks))*d.kept*d.kept)
		if d.progressive {
			c.nonzero = make([]uint64, area(c.blocks))
		}
	}
	for scans := 0; scans <= maxScans; {
		marker, err := d.readSegment()
		switch {
		case err != nil:
			return rows{}, err
		case marker == markerStartOfScan:
			scans++
		case marker == markerEndOfImage && scans == 0:
			return rows{}, errDamagedJPEG
		case marker == markerEndOfImage:
			return d.pixels(), nil
		}
	}
	return rows{}, fmt.Errorf("it has over %d scans", maxScans)
}

// readSegment reads the next marker and all that belongs to it.
func (d *jpegDecoder) readSegment() (marker byte, err error) {
	marker, err = d.in.nextMarker()
	if err != nil || marker >= markerFirstRestart && marker <= markerEndOfImage {
		return marker, err
	}
	body, err := d.in.segmentBody()
	switch {
	case err != nil:
	case marker == markerBaseline, marker == markerExtended, marker == markerProgressive:
		d.progressive = marker == markerProgressive
		err = d.readFrame(body)
	case marker == markerHuffmanTables:
		err = d.readHuffmanTables(body)
	case marker <= markerLastFrame:
		err = errors.New("it is a lossless, arithmetic or damaged JPEG")
	case marker == markerQuantizers:
		err = d.readQuantizers(body)
	case marker == markerRestartInterval && len(body) == 2:
		d.restartInterval = int(body[0])<<8 | int(body[1])
	case marker == markerJFIF && strings.HasPrefix(string(body), "JFIF\x00"):
		d.jfif = true
	case marker == markerAdobe && len(body) >= 12 && string(body[:5]) == "Adobe":
		d.adobe = true
		d.untransformed = body[11] == 0
	case marker == markerStartOfScan:
		err = d.readScan(body)
	}
	return marker, err
}

func (d *jpegDecoder) readFrame(body []byte) error {
	if d.components != nil || len(body) < 6 || len(body) != 6+3*int(body[5]) {
		return errDamagedJPEG
	}
	if body[0] != 8 || !slices.Contains([]byte{1, 3, 4}, body[5]) {
		return errors.New("it is a JPEG of an unusual depth or number of channels")
	}
	d.size = image.Pt(int(body[3])<<8|int(body[4]), int(body[1])<<8|int(body[2]))
	for fields := range slices.Chunk(body[6:], 3) {
		c := &component{id: fields[0], sampling: image.Pt(int(fields[1]>>4), int(fields[1]&15)), quantizer: fields[2]}
		if !c.sampling.In(image.Rect(1, 1, 5, 5)) || c.quantizer > 3 || area(d.size) == 0 {
			return errDamagedJPEG
		}
		d.unit = image.Pt(max(d.unit.X, c.sampling.X), max(d.unit.Y, c.sampling.Y))
		d.components = append(d.components, c)
	}
	d.units = image.Pt(divideUp(d.size.X, 8*d.unit.X), divideUp(d.size.Y, 8*d.unit.Y))
	for _, c := range d.components {
		c.blocks = image.Pt(d.units.X*c.sampling.X, d.units.Y*c.sampling.Y)
	}
	return nil
}

func (d *jpegDecoder) readQuantizers(body []byte) error {
	for len(body) > 0 {
		width, number := 1+int(body[0]>>4), body[0]&15
		if width > 2 || number > 3 || len(body) < 1+64*width {
			return errDamagedJPEG
		}
		for i := range 64 {
			var step uint16
			for _, b := range body[1+i*width:][:width] {
				step = step<<8 | uint16(b)
			}
			d.quantizers[number][i] = step
		}
		body = body[1+64*width:]
	}
	return nil
}

func (d *jpegDecoder) readHuffmanTables(body []byte) (err error) {
	for len(body) > 0 && err == nil {
		switch class, number := body[0]>>4, body[0]&15; {
		case class > 1 || number > 3:
			err = errDamagedJPEG
		case class == 0:
			body, err = d.dcTables[number].read(body[1:])
		default:
			body, err = d.acTables[number].read(body[1:])
		}
	}
	return err
}
