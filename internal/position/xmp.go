package position

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxNameBytes and maxPropertyBytes bound a property that can be a position.
	maxNameBytes, maxPropertyBytes = 96, 2048
	// base64JPEG is how a JPEG begins in Base64.
	base64JPEG = "/9j/"
	// sonyGroup holds the position in the description of a clip.
	sonyGroup = `<group name="exifgps"`
)

// xmlNeedles are parts of every name that cleanXML takes an interest in.
var xmlNeedles = []string{"lat", "lon", "lng", "gps", "iso6709", "coordinates", "footprintwkt", base64JPEG, sonyGroup}

var (
	// coordinateName matches a property's name without its prefix, in any namespace.
	coordinateName = regexp.MustCompile(`(?i:latitude|longt?itude|iso6709|footprintwkt|^(lat|lon|lng|long)$|^(location_)?gps(position)?$|(gps|verbatim|geo)coordinates)|[a-z](Lat|Lon|Lng)$`)
	// otherName matches what only sounds like a coordinate: film speeds, and a drone's standard deviations.
	otherName      = regexp.MustCompile(`(?i)isospeed|std|accuracy|ref$`)
	attributeValue = regexp.MustCompile(`^\s*=\s*("[^"]*"?|'[^']*'?)`)
	markup         = regexp.MustCompile(`<[^>]*>`)
	sonyCoordinate = regexp.MustCompile(`name="(Latitude|Longitude)"\s+value="[^"]*[1-9]`)
)

// cleanXMP cleans a packet in UTF-8 or UTF-16.
func cleanXMP(r region) { cleanXML(asASCII(r)) }

// asASCII returns text so that ASCII takes one byte a character, whatever its encoding.
func asASCII(r region) region {
	head := r.read(0, 4)
	switch {
	case len(head) < 4:
		return r
	case head[0] == 0xff && head[1] == 0xfe, head[1] == 0 && head[3] == 0 && head[0] != 0:
		return r.narrow(0)
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[2] == 0 && head[1] != 0:
		return r.narrow(1)
	}
	return r
}

// cleanXML overwrites coordinates with spaces, name and all. Once it has found one, the other GPS
// properties go too, such as the altitude. It needs no well-formed document.
func cleanXML(r region) {
	found := r.scan.found
	var related []region
	r.search(xmlNeedles, true, func(needle string, at int64) int64 {
		switch needle {
		case base64JPEG:
			return at + cleanEncodedPicture(r, at)
		case sonyGroup:
			return at + cleanSonyGroup(r.from(at))
		}
		name, whole, value := propertyAround(r, at)
		r.scan.spend(regexpWork * whole.size)
		switch {
		case coordinateName.MatchString(name) && !otherName.MatchString(name) && hasFigure(value):
			whole.fill(spaces)
			return whole.start - r.start + whole.size
		case strings.HasPrefix(strings.ToLower(name), "gps") && len(related) < maxParts:
			related = append(related, whole)
		}
		return 0
	})
	if r.scan.found > found {
		for _, property := range related {
			property.fill(spaces)
		}
	}
}

func isNameByte(b byte) bool {
	return isLetter(b) || '0' <= b && b <= '9' || strings.IndexByte(":_-.", b) >= 0
}

// propertyAround returns the attribute or element in whose name an offset lies. The name comes
// without its prefix, and is empty if there is none.
func propertyAround(r region, at int64) (name string, whole region, value []byte) {
	before := r.sub(0, at).last(maxNameBytes).read(0, maxNameBytes)
	back := 0
	for back < len(before) && isNameByte(before[len(before)-1-back]) {
		back++
	}
	if back == len(before) {
		return "", whole, nil
	}
	start := at - int64(back)
	text := r.read(start, maxPropertyBytes)
	length := slices.IndexFunc(text, func(b byte) bool { return !isNameByte(b) })
	if length < 0 {
		return "", whole, nil
	}
	name = string(text[bytes.LastIndexByte(text[:length], ':')+1 : length])
	if before[len(before)-1-back] == '<' {
		end, content := elementEnd(text, text[:length])
		return name, r.sub(start-1, int64(end)+1), content
	}
	if value = attributeValue.Find(text[length:]); value != nil {
		return name, r.sub(start, int64(length+len(value))), value
	}
	return "", whole, nil
}

// elementEnd is given an element from its name on. It returns where that ends, and its text.
func elementEnd(text, name []byte) (end int, content []byte) {
	opened := bytes.IndexByte(text, '>') + 1
	if opened == 0 {
		return len(text), text[len(name):]
	}
	if bytes.HasSuffix(text[:opened], []byte("/>")) {
		return opened, text[len(name):opened]
	}
	inside, after, closed := bytes.Cut(text[opened:], slices.Concat([]byte("</"), name))
	if !closed {
		inside, _, _ = bytes.Cut(inside, []byte("<"))
		return opened + len(inside), inside
	}
	return len(text) - len(after) + bytes.IndexByte(after, '>') + 1, markup.ReplaceAll(inside, nil)
}

// cleanSonyGroup returns the length of the group.
func cleanSonyGroup(r region) int64 {
	const closing = "</Group>"
	text := r.read(0, 4*maxPropertyBytes)
	if end := bytes.Index(text, []byte(closing)); end >= 0 {
		text = text[:end+len(closing)]
	}
	if sonyCoordinate.Match(text) {
		r.sub(0, int64(len(text))).fill(spaces)
	}
	return int64(len(text))
}

// cleanEncodedPicture drops a JPEG that is the value of a property, such as a thumbnail or the
// unblurred original of a portrait, if that has a position of its own. It returns the value's length.
func cleanEncodedPicture(r region, at int64) int64 {
	if opening := r.read(at-1, 1); !bytes.ContainsAny(opening, "\"'>\n") {
		return 0
	}
	value := r.from(at)
	if end := value.index(`"`, "'", "<"); end >= 0 {
		value = value.sub(0, end)
	}
	cleanBase64(value)
	return value.size
}

// cleanBase64 overwrites an encoded picture with spaces if it has a position.
func cleanBase64(r region) {
	text := strings.NewReplacer("&#xA;", "", "&#10;", "", " ", "").Replace(r.text(0, 4*windowBytes))
	picture, _ := base64.StdEncoding.DecodeString(text) // What comes before an error is searched.
	if r.scan.cleanCopy(picture, sweep) != nil {
		r.fill(spaces)
	}
}
