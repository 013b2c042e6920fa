package position

// cleanRIFF cleans WebP, AVI and WAV. The size in the header is ignored, since recorders leave it wrong.
func cleanRIFF(r region) { cleanChunks(r.from(12)) }

// eachChunk visits the chunks of r, and returns whatever follows them.
func eachChunk(r region, visit func(kind string, body region)) (rest region) {
	at := int64(0)
	for r.has(at, 8) && isPrintable(r.text(at, 4)) {
		body := r.sub(at+8, r.little(at+4, 4))
		r.scan.nested(func() { visit(r.text(at, 4), body) })
		at += 8 + body.size + body.size&1
	}
	return r.from(at)
}

func cleanChunks(r region) {
	rest := eachChunk(r, func(kind string, body region) {
		switch kind {
		case "VP8 ", "VP8L", "ALPH", "ANMF", "ICCP", "data", "idx1", "indx", "INAM", "ICMT":
			// These are media, indexes, and text that a person has written.
		case "EXIF":
			cleanEXIF(body)
		case "XMP ", "_PMX", "iXML":
			cleanXMP(body)
		case "gps0", "SLLT":
			body.erase()
		case "strd":
			cleanStreamData(body)
		case "LIST", "RIFF":
			if body.startsWith("movi") {
				cleanFrames(body.from(4))
			} else {
				cleanChunks(body.from(4))
			}
		default:
			cleanVendorData(body)
		}
	})
	cleanVendorData(rest)
}

// cleanStreamData cleans the EXIF that some cameras put into an AVI without a header.
func cleanStreamData(body region) {
	if body.startsWith("AVIF") {
		tiff{region: body.from(8), littleEndian: true, offsetBytes: 4, countBytes: 2}.cleanUnlinkedGPS()
	}
	cleanVendorData(body)
}

// cleanFrames reads on only if the first frames of an AVI have EXIF or telemetry with a position.
func cleanFrames(frames region) {
	if holdsPosition(frames.sub(0, streamBytes), cleanEachFrame) {
		cleanEachFrame(frames)
	}
}

func cleanEachFrame(frames region) {
	eachChunk(frames, func(kind string, body region) {
		switch {
		case kind == "LIST":
			cleanEachFrame(body.from(4))
		case len(kind) < 4, kind[2:] == "wb", kind[:2] == "ix":
		case kind[2:] == "dc", kind[2:] == "db":
			cleanJPEGHeader(body)
		default:
			cleanSubtitle(body.sub(0, windowBytes))
		}
	})
}
