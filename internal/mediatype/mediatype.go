// Package mediatype says what a published file is, the same on every host.
package mediatype

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/protocol"
)

// SniffBytes is what http.DetectContentType looks at.
const SniffBytes = 512

const plainText = "text/plain; charset=utf-8"

// types replaces package mime's table, which differs from host to host. Pages,
// styles and scripts name no charset, since they may declare their own.
var types = map[string]string{
	".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml", ".css": "text/css",
	".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm", ".webmanifest": "application/manifest+json",
	".json": "application/json", ".map": "application/json", ".xml": "application/xml",
	".atom": "application/atom+xml", ".rss": "application/rss+xml",
	".txt": plainText, ".md": plainText, ".log": plainText,
	".csv": "text/csv; charset=utf-8", ".tsv": "text/tab-separated-values; charset=utf-8",
	".ics": "text/calendar; charset=utf-8", ".vtt": "text/vtt; charset=utf-8",
	".geojson": "application/geo+json", ".gpx": "application/gpx+xml",
	".kml": "application/vnd.google-earth.kml+xml", ".kmz": "application/vnd.google-earth.kmz",
	".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".gif": "image/gif", ".webp": "image/webp",
	".jpe": "image/jpeg", ".jfif": "image/jpeg", ".jif": "image/jpeg", ".mpo": "image/jpeg",
	".heif": "image/heif", ".hif": "image/heif", ".jxl": "image/jxl",
	".avif": "image/avif", ".heic": "image/heic", ".svg": "image/svg+xml", ".ico": "image/vnd.microsoft.icon",
	".bmp": "image/bmp", ".tif": "image/tiff", ".tiff": "image/tiff",
	".webm": "video/webm", ".mp4": "video/mp4", ".m4v": "video/mp4", ".m4s": "video/iso.segment", ".mov": "video/quicktime",
	".mkv": "video/matroska", ".ogv": "video/ogg", ".ts": "video/mp2t",
	".m3u8": "application/vnd.apple.mpegurl", ".mpd": "application/dash+xml",
	".mp3": "audio/mpeg", ".m4a": "audio/mp4", ".aac": "audio/aac", ".ogg": "audio/ogg", ".opus": "audio/ogg",
	".wav": "audio/wav", ".flac": "audio/flac",
	".woff": "font/woff", ".woff2": "font/woff2", ".ttf": "font/ttf", ".otf": "font/otf",
	".pdf": "application/pdf", ".epub": "application/epub+zip", ".zip": "application/zip", ".gz": "application/gzip",
	".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
	".odt":  "application/vnd.oasis.opendocument.text", ".ods": "application/vnd.oasis.opendocument.spreadsheet",
}

// Kind is a type, as the value of a header.
type Kind struct {
	Header       []string
	Compressible bool
}

func newKind(name string) Kind {
	bare, _, _ := strings.Cut(name, ";")
	return Kind{[]string{name}, strings.HasPrefix(name, "text/") || strings.HasSuffix(bare, "xml") ||
		strings.HasSuffix(bare, "json") || slices.Contains(compressible, bare)}
}

// compressible are the types that shrink, beside text, XML and JSON.
var compressible = []string{"application/wasm", "application/vnd.apple.mpegurl", "font/ttf", "font/otf", "image/bmp", "image/vnd.microsoft.icon"}

var (
	textKind, binaryKind = newKind(plainText), newKind("application/octet-stream")
	kinds                = func() map[string]Kind {
		kinds := map[string]Kind{}
		for extension, name := range types {
			kinds[extension] = newKind(name)
		}
		return kinds
	}()
)

// LooksLikeText is given a file's first SniffBytes.
func LooksLikeText(head []byte) bool { return strings.HasPrefix(http.DetectContentType(head), "text/") }

// Of goes by the extension. Without a known one, text of any kind is shown as
// plain text, so that no file turns into a page by what it holds.
func Of(name protocol.Path, text bool) Kind {
	if known, ok := kinds[strings.ToLower(path.Ext(string(name)))]; ok {
		return known
	}
	if text {
		return textKind
	}
	return binaryKind
}
