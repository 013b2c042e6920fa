package position

// cleanMIE cleans exiftool's own format for metadata. Each element has a header of four bytes
// (a tilde, a format, and the lengths of its name and its data), then a name, and then the data.
func cleanMIE(r region) { cleanMIEElements(r, r.big(1, 1)&mieLittleEndian != 0) }

// These are bits of an element's format.
const mieCompressed, mieLittleEndian, mieKind, mieGroup = 0x04, 0x08, 0xf0, 0x10

func cleanMIEElements(r region, littleEndian bool) {
	number := r.big
	if littleEndian {
		number = r.little
	}
	at := int64(0)
	for r.has(at, 4) && r.text(at, 1) == "~" {
		format := r.big(at+1, 1)
		name := r.text(at+4, r.big(at+2, 1))
		length := r.big(at+3, 1)
		at += 4 + int64(len(name))
		// The lengths 255, 254 and 253 say that the true one follows in 2, 4 or 8 bytes.
		if length >= 253 {
			width := int64(1) << (256 - length)
			length = number(at, width)
			at += width
		}
		data := r.sub(at, length)
		switch {
		case format&mieCompressed != 0:
			if holdsPositionPacked(data, func(unpacked region) { cleanMIEElements(unpacked, littleEndian) }) {
				r.scan.withhold(notRewritable)
			}
		case format&mieKind == mieGroup:
			// The group's elements follow.
			continue
		case name == "Latitude" || name == "Longitude":
			cleanMIECoordinate(data)
		default:
			sweep(data)
		}
		at += data.size
	}
	sweep(r.from(at))
}

// cleanMIECoordinate erases the numerators of degrees, minutes and seconds.
func cleanMIECoordinate(r region) {
	const rationalBytes = 8
	for at := int64(0); r.has(at, rationalBytes); at += rationalBytes {
		r.sub(at, rationalBytes/2).erase()
	}
}
