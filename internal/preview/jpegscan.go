package preview

import (
	"image"
	"slices"
)

// jpegScan decodes one pass over the blocks, as annexes F and G of ITU-T T.81 describe.
type jpegScan struct {
	*jpegDecoder
	parts []scanPart
	// first and last are the coefficients that it codes, and shift is the lowest of their bits.
	first, last, shift int
	// refining says that it adds one bit to what earlier scans have coded.
	refining bool
	// emptyBlocks counts the blocks to come that have no new coefficient.
	emptyBlocks int
}

// scanPart is a component within a scan.
type scanPart struct {
	*component
	dcTable, acTable *huffmanTable
	previousDC       int
}

func (d *jpegDecoder) readScan(header []byte) error {
	if len(header) < 6 || len(header) != 4+2*int(header[0]) || int(header[0]) > len(d.components) {
		return errDamagedJPEG
	}
	s := &jpegScan{jpegDecoder: d, last: 63}
	for fields := range slices.Chunk(header[1:len(header)-3], 2) {
		i := slices.IndexFunc(d.components, func(c *component) bool { return c.id == fields[0] })
		if i < 0 || fields[1]>>4 > 3 || fields[1]&15 > 3 {
			return errDamagedJPEG
		}
		s.parts = append(s.parts, scanPart{component: d.components[i], dcTable: &d.dcTables[fields[1]>>4], acTable: &d.acTables[fields[1]&15]})
	}
	if d.progressive {
		band := header[len(header)-3:]
		s.first, s.last = int(band[0]), int(band[1])
		s.refining = band[2]>>4 != 0
		s.shift = int(band[2] & 15)
	}
	if s.first > s.last || s.last > 63 {
		return errDamagedJPEG
	}
	return s.readUnits()
}

func (s *jpegScan) readUnits() error {
	units := s.units
	alone := len(s.parts) == 1
	if alone {
		// A component by itself is coded block by block, and only as far as the picture goes.
		sampling := s.parts[0].sampling
		units = image.Pt(divideUp(s.size.X*sampling.X, 8*s.unit.X), divideUp(s.size.Y*sampling.Y, 8*s.unit.Y))
	}
	for n := 0; n < units.X*units.Y && s.in.err == nil; n++ {
		if n > 0 && s.restartInterval > 0 && n%s.restartInterval == 0 {
			s.restart()
		}
		for i := range s.parts {
			part := &s.parts[i]
			sampling := part.sampling
			if alone {
				sampling = image.Pt(1, 1)
			}
			corner := n/units.X*sampling.Y*part.blocks.X + n%units.X*sampling.X
			for y := range sampling.Y {
				for x := range sampling.X {
					s.readBlock(part, corner+y*part.blocks.X+x)
				}
			}
		}
	}
	return s.in.err
}

func (s *jpegScan) restart() {
	marker, err := s.in.nextMarker()
	if err != nil || marker < markerFirstRestart || marker >= markerStartOfImage {
		s.in.err = errDamagedJPEG
	}
	s.emptyBlocks = 0
	for i := range s.parts {
		s.parts[i].previousDC = 0
	}
}

func (s *jpegScan) readBlock(part *scanPart, index int) {
	block := part.coefficients[index*s.kept*s.kept:]
	switch {
	case s.first > 0:
	case s.refining:
		block[0] |= int16(s.in.take(1) << s.shift)
	default:
		_, size := s.in.symbol(part.dcTable)
		part.previousDC += s.in.signed(size)
		block[0] = int16(part.previousDC << s.shift)
	}
	switch {
	case s.last == 0:
	case s.refining:
		part.nonzero[index] |= s.refineBand(part.acTable, block, part.nonzero[index])
	case s.progressive:
		part.nonzero[index] |= s.readBand(part.acTable, block)
	default:
		s.readBand(part.acTable, block)
	}
}

// zeroRun is the run of a symbol without a number that stands for sixteen zeros. Any other ends the block.
const zeroRun = 15

// readBand returns which coefficients it has found not to be zero.
func (s *jpegScan) readBand(table *huffmanTable, block []int16) (found uint64) {
	if s.emptyBlocks > 0 {
		s.emptyBlocks--
		return 0
	}
	for i := max(s.first, 1); i <= s.last; i++ {
		run, size := s.in.symbol(table)
		if size == 0 && run != zeroRun {
			s.emptyBlocks = 1<<run + s.in.take(run) - 1
			break
		}
		i += run
		if size > 0 && i <= s.last {
			found |= 1 << i
			s.set(block, i, s.in.signed(size))
		}
	}
	return found
}

func (s *jpegScan) set(block []int16, i, value int) {
	if slot := s.slots[i]; slot >= 0 {
		block[slot] = int16(value << s.shift)
	}
}

// refineBand is readBand for a refining scan, in which runs count only the coefficients that are still zero.
func (s *jpegScan) refineBand(table *huffmanTable, block []int16, nonzero uint64) (found uint64) {
	i := max(s.first, 1)
	for ; s.emptyBlocks == 0 && i <= s.last; i++ {
		run, size := s.in.symbol(table)
		if size == 0 && run != zeroRun {
			s.emptyBlocks = 1<<run + s.in.take(run)
			break
		}
		value := s.in.signed(min(size, 1))
		i = s.refineOver(block, nonzero, i, run)
		if value != 0 && i <= s.last {
			found |= 1 << i
			s.set(block, i, value)
		}
	}
	if s.emptyBlocks > 0 {
		s.emptyBlocks--
		if nonzero>>i != 0 {
			s.refineOver(block, nonzero, i, 64)
		}
	}
	return found
}

// refineOver passes so many zeros, and adds a bit to each other coefficient on the way. It returns the next zero.
func (s *jpegScan) refineOver(block []int16, nonzero uint64, i, zeros int) int {
	for ; i <= s.last; i++ {
		if nonzero>>i&1 == 0 {
			if zeros == 0 {
				break
			}
			zeros--
			continue
		}
		grows := s.in.take(1) == 1
		switch slot := s.slots[i]; {
		case !grows || slot < 0:
		case block[slot] < 0:
			block[slot] -= 1 << s.shift
		default:
			block[slot] += 1 << s.shift
		}
	}
	return i
}
