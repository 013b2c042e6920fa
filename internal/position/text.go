package position

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// These are parts of patterns. Hemispheres and signs count as part of a coordinate.
const (
	degrees = `(?:[NSEW]:? ?)?[+-]?\d{1,5}\.\d{2,}(?:°? ?[NSEW]\b)?`
	iso6709 = `[+-]\d{2,6}(?:\.\d+)?[+-]\d{1,7}(?:\.\d+)?(?:[+-]\d+(?:\.\d+)?)?(?:CRS\w+)?/?`
	pair    = iso6709 + `|` + degrees + `[,;/ ] *` + degrees
)

var (
	coordinates = regexp.MustCompile(pair)
	// tagValue also matches ISO 6709 that is cut off after its latitude.
	tagValue = regexp.MustCompile(pair + `|^[+-]\d{2}\.\d+`)
	// decimal matches a lone coordinate, also in EXIF's form of rationals.
	decimal = regexp.MustCompile(`\d[.,/] ?\d`)
	// coordinateKey matches the name of a tag, with the language that ffmpeg adds.
	coordinateKey = regexp.MustCompile(`(?i)(latitude|longitude)$`)
	locationKey   = regexp.MustCompile(`(?i)(location|iso6709|gps|coordinates|position|xyz)(-[a-z]{2,3})?$`)

	// oneCoordinate asks for three decimals, since "lat" and "long" also label latencies and exposures.
	oneCoordinate = regexp.MustCompile(`^(?i:lat|latitude|lon|long|longt?itude|lng)["']?\s*[:= ]\s*["']?(` + strings.Replace(degrees, "{2,}", "{3,}", 1) + `)`)
	twoInBrackets = regexp.MustCompile(`^(?i:gps|home|rtk) ?[(:=]\s*(` + pair + `)`)
	sentence      = regexp.MustCompile(`^(?:RMC|GGA|GLL|GNS),(?:[\d.]*,)?(?:[AV],)?(\d+\.\d+,[NS],\d+\.\d+,[EW])`)
)

// labels has what telemetry in text is found by, in lower case. The first group of a pattern is the position.
var labels = map[string]*regexp.Regexp{
	"lat": oneCoordinate, "lon": oneCoordinate, "lng": oneCoordinate,
	"gps": twoInBrackets, "home": twoInBrackets, "rtk": twoInBrackets,
	"rmc,": sentence, "gga,": sentence, "gll,": sentence, "gns,": sentence,
	// A container puts a few bytes of its own between the name of a tag and its value.
	"location": regexp.MustCompile(`^(?is:location(?:-[a-z]{2,3}|_gps|\.iso6709)?.{0,8}?)(` + pair + `)`),
}

var labelNeedles = slices.Sorted(maps.Keys(labels))

// hasFigure reports whether text has a digit other than zero. Devices without a fix write zeros.
func hasFigure(text []byte) bool { return bytes.ContainsAny(text, "123456789") }

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

// isPositionTag reports whether a tag of a container gives coordinates. The name of a place does not.
func isPositionTag(key string, value []byte) bool {
	if coordinateKey.MatchString(key) {
		return decimal.Match(value) && hasFigure(bytes.ReplaceAll(value, []byte("/1"), nil))
	}
	return locationKey.MatchString(key) && hasFigure(tagValue.Find(value))
}

// cleanText overwrites labelled coordinates and those of NMEA sentences with spaces.
func cleanText(r region) {
	const mostBytes = 128
	r.search(labelNeedles, true, func(label string, at int64) int64 {
		// In "flat 12.50" the label is only the end of a word, unlike in "GpsLat" or "$GPRMC".
		if around := r.read(at-1, 2); len(around) == 2 && isLetter(around[0]) && around[1] == 'l' && label != "location" {
			return 0
		}
		text := r.read(at, mostBytes)
		match := labels[label].FindSubmatchIndex(text)
		if match == nil || !hasFigure(text[match[2]:match[3]]) {
			return 0
		}
		value := r.sub(at+int64(match[2]), int64(match[3]-match[2]))
		if strings.HasSuffix(strings.TrimSpace(string(text[:match[2]])), `":`) {
			zeroNumber(value)
		} else {
			value.fill(spaces)
		}
		return at + int64(match[3])
	})
}

// zeroNumber turns a number of JSON into 0.
func zeroNumber(r region) { r.fill([]byte("0" + strings.Repeat(" ", max(int(r.size)-1, 0)))) }

// cleanCoordinates overwrites every pair of coordinates in a short text, with or without a label.
func cleanCoordinates(r region) { cleanMatches(r, coordinates) }

// hemispheres matches the coordinates that dashcams show as a subtitle, and ISO 6709 in degrees.
var hemispheres = regexp.MustCompile(`\b[NS]:? ?\d{1,4}\.\d{3,}[,; ]+[EW]:? ?\d{1,5}\.\d{3,}|\d{1,4}\.\d{3,}°?[, ]?[NS][,; ]+\d{1,5}\.\d{3,}°?[, ]?[EW]\b|` +
	`[+-]\d{2}\.\d{2,}[+-]\d{3}\.\d{2,}|-?\d{1,3}\.\d{5,}, ?-?\d{1,3}\.\d{5,}`)

// cleanSubtitle cleans one subtitle, or one sample of telemetry in text.
func cleanSubtitle(r region) {
	cleanText(r)
	cleanMatches(r, hemispheres)
}

// regexpWork is how many bytes could be searched for a needle in the time that a pattern takes for one.
const regexpWork = 16

func cleanMatches(r region, pattern *regexp.Regexp) {
	text := r.read(0, maxPropertyBytes)
	if !bytes.ContainsAny(text, ".+-") || !r.scan.spend(regexpWork*int64(len(text))) {
		return
	}
	for _, match := range pattern.FindAllIndex(text, -1) {
		if hasFigure(text[match[0]:match[1]]) {
			r.sub(int64(match[0]), int64(match[1]-match[0])).fill(spaces)
		}
	}
}
