package position

import "slices"

// streamBytes is how much of each end of a stream is searched for telemetry that runs all through it.
const streamBytes = 2 << 20

// These begin telemetry among the frames.
const (
	// avchdMagic is the end of the UUID of a camcorder's data in H.264, and its name.
	avchdMagic = "\x20\x0c\x9a\x66MDPM"
	// droneMagic is the key of the local set of MISB ST 0601.
	droneMagic = "\x06\x0e\x2b\x34\x02\x0b\x01\x01\x0e\x01\x03\x01\x01"
	// goProRows and goProNewRows are the key, the type and the size of GoPro's positions.
	goProRows, goProNewRows = "GPS5l\x14", "GPS9?\x20"
	// djiSchema begins the name of the schema in DJI's first sample.
	djiSchema = "dvtm_"
)

// isTransportStream looks for the sync bytes of MPEG-TS, whose packets AVCHD makes four bytes longer.
func isTransportStream(head []byte) bool {
	synced := func(first, stride int) bool {
		const hasContent = 0x30
		for at := first; at <= first+2*stride; at += stride {
			if at+4 > len(head) || head[at] != 'G' || head[at+3]&hasContent == 0 {
				return false
			}
		}
		return true
	}
	return (synced(0, 188) || synced(4, 192)) && !isText(head)
}

// checkTransportStream withholds a stream with telemetry. It has no index, so cleaning it would mean reading all of it.
func checkTransportStream(r region) {
	for _, end := range r.ends(streamBytes) {
		if hasTelemetry(end) || hasDashcamPackets(end) {
			r.scan.withhold(amongFrames)
		}
	}
}

// hasDashcamPackets looks for Novatek's records: a time in six numbers, a fix, and the two hemispheres.
func hasDashcamPackets(r region) (found bool) {
	r.search([]string{"ANE\x00", "ANW\x00", "ASE\x00", "ASW\x00"}, false, func(_ string, at int64) int64 {
		month, day := r.little(at-8, 4), r.little(at-4, 4)
		found = found || month >= 1 && month <= 12 && day >= 1 && day <= 31
		return 0
	})
	return found
}

// checkUndescribed deals with media whose description is missing, as in a recording that was cut off.
func checkUndescribed(media region) {
	// Some cameras write their telemetry only once a second.
	if slices.ContainsFunc(media.ends(8*streamBytes), hasTelemetry) {
		media.scan.withhold(unfinished)
	}
	found := media.scan.found
	sweepEnds(media, streamBytes)
	if media.scan.found > found && media.size > 2*streamBytes {
		media.scan.withhold(unfinished)
	}
}

// hasTelemetry reports whether media has positions in any form that shows without a description.
func hasTelemetry(r region) (found bool) {
	needles := []string{dashcamBlock, goProRows, goProNewRows, djiSchema, avchdMagic, droneMagic, sonyLatitude, "RMC,", "GGA,", "GPS (", "GPS(", "[latitude"}
	r.search(needles, false, func(needle string, at int64) int64 {
		text := r.sub(at, maxPropertyBytes)
		switch needle {
		case dashcamBlock, droneMagic, goProRows, goProNewRows, djiSchema:
			// A receiver that has no fix here may have one further on.
			found = true
		case avchdMagic:
			found = hasCamcorderFix(text.from(int64(len(avchdMagic))))
		case sonyLatitude:
			// The tag of the longitude's hemisphere follows.
			found = text.text(28, 2) == "\x85\x03"
		default:
			found = holdsPosition(text, cleanText)
		}
		if found {
			return r.size
		}
		return 0
	})
	return found
}

// hasCamcorderFix looks for the tag of a latitude's hemisphere, and then that of its degrees. The
// entries are searched for because H.264 puts escape bytes between zeros.
func hasCamcorderFix(entries region) bool {
	const entryBytes = 6
	entries = entries.sub(1, entries.big(0, 1)*entryBytes)
	hemisphere := entries.index("\xb1N\x00", "\xb1S\x00")
	return hemisphere >= 0 && entries.sub(hemisphere, 2*entryBytes).index("\xb2") >= 0
}
