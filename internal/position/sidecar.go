package position

import (
	"bytes"
	"path"
	"regexp"
)

// maxTakeoutBytes is far more than the description of one photo takes.
const maxTakeoutBytes = 1 << 20

// mediaExtension matches those of photos and videos, and what Google Takeout puts behind them.
const mediaExtension = `\.(jpe?g|png|gif|webp|hei[cf]|avif|tiff?|dng|cr[23]|nef|arw|mp4|mov|m4v|3gp|avi|mkv|mp|su[a-z-]*)`

var (
	// sidecarStart matches XMP, and the description that a Sony camera writes beside a clip.
	sidecarStart = regexp.MustCompile(`^[^<\w]*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)?<(\?xpacket|x:x[ma]pmeta|NonRealTimeMeta)`)
	// takeoutName matches the name of a photo or a video with more behind it.
	takeoutName  = regexp.MustCompile(mediaExtension + `(\(\d+\))?\.json$`)
	takeoutPlace = regexp.MustCompile(`"geoData(Exif)?"\s*:\s*\{[^}]*`)
	takeoutValue = regexp.MustCompile(`"(?:latitude|longitude|altitude)"\s*:\s*(-?[\d.]+(?:[eE][+-]?\d+)?)`)
)

// sidecarCleaner knows the files that cameras and photo libraries put beside a picture. Tracks,
// maps and other data are published for the positions in them, and are none.
func sidecarCleaner(name string, head []byte) func(region) {
	extension := path.Ext(name)
	text := bytes.ReplaceAll(head, zeros, nil)
	if check := dumpChecker(text); check != nil && extension != ".xmp" {
		return check
	}
	switch {
	case extension == ".xmp", containsAny(text, "<?xpacket", "<x:x", sonyClipMagic) && sidecarStart.Match(text):
		return cleanXMP
	case extension == ".srt":
		return func(r region) { cleanText(asASCII(r)) }
	case extension == ".json" && (takeoutName.MatchString(name) || containsAny(head, `"photoTakenTime"`, `"imageViews"`)):
		return cleanTakeout
	case dumpName.MatchString(name):
		return checkTags
	}
	return nil
}

// cleanTakeout sets the position to zero, as Google Takeout does for a photo without one.
func cleanTakeout(r region) {
	// A dump may have the same name.
	checkTags(r)
	text := r.read(0, maxTakeoutBytes)
	for _, place := range takeoutPlace.FindAllIndex(text, -1) {
		object := r.sub(int64(place[0]), int64(place[1]-place[0]))
		members := text[place[0]:place[1]]
		for _, match := range takeoutValue.FindAllSubmatchIndex(members, -1) {
			if hasFigure(members[match[2]:match[3]]) {
				zeroNumber(object.sub(int64(match[2]), int64(match[3]-match[2])))
			}
		}
	}
}
