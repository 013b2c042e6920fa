package folder

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// companionSuffixes follow a file's name in the names of files that programs keep beside it, with
// parts of its content: the logs of SQLite and DuckDB, and the sidecars of photo and map editors.
var companionSuffixes = []string{"-wal", "-shm", "-journal", ".wal", ".xmp", ".pp3", ".dop", ".aux.xml", ".ovr"}

// principal returns the name of the file that a companion belongs to, and any other name as it is.
func principal(name string) string {
	for _, suffix := range companionSuffixes {
		if cut := len(name) - len(suffix); cut > 0 && name[cut-1] != '/' && strings.EqualFold(name[cut:], suffix) {
			return name[:cut]
		}
	}
	return name
}

// sidecars has, by the extension of a sidecar or a dump, those of the files that it may share its stem with.
var sidecars = map[string][]string{
	".xmp": photoExtensions, ".aae": photoExtensions,
	".srt": videoExtensions, ".vtt": videoExtensions, ".lrv": videoExtensions, ".thm": videoExtensions,
	".sql": databaseExtensions, ".dump": databaseExtensions, ".bak": databaseExtensions,
	".dbf": {".shp"}, ".shx": {".shp"},
}

var (
	photoExtensions    = []string{".jpg", ".jpeg", ".heic", ".png", ".tif", ".tiff", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
	databaseExtensions = []string{".db", ".sqlite", ".sqlite3"}
	videoExtensions    = []string{".mp4", ".mov", ".mkv", ".webm", ".avi"}
)

// copyMark is what people, file managers and sync tools add to the name of a copy.
const copyMark = `[ ._-]+(?:copy|kopie|copie|copia|backup|bak|old|orig|prev|save)(?:[ ._-]*\(?[0-9][0-9._-]*\)?)?` +
	`| ?\([0-9]+\)| \([^)]*(?:copy|conflict)[^)]*\)|\.sync-conflict-[0-9a-z-]+`

var (
	// Removing what these match turns the name of a copy into that of its original.
	copyAffix = regexp.MustCompile(`^(?:copy|backup) of |(?:` + copyMark + `)(\.[a-z0-9]+)?$`)
	// The same for an archive, a dump, and a file with a number or a date after its whole name.
	archiveSuffix = regexp.MustCompile(`\.(?:zip|tar|tgz|gz|bz2|xz|zst|br|7z|rar|sql|dump)$`)
	numberSuffix  = regexp.MustCompile(`[._-][0-9][0-9._-]*$`)
)

// derivedHints are in every name that those expressions match, unless it ends in a digit. They spare most names the expressions.
var derivedHints = []string{"cop", "kop", "bak", "backup", "old", "orig", "prev", "save", "(", "conflict",
	".z", ".t", ".gz", ".b", ".xz", ".7z", ".rar", ".sql", ".dump"}

// Relative returns the name of a private or ignored file or folder of which this file seems, by
// its name, to be a backup or a sidecar. A folder's ends in a slash. It returns "" if there is none,
// or if the rules except the file.
func (r *Rules) Relative(name string) string {
	original := r.relative(strings.ToLower(name))
	if original == "" || r.Private.excepts(name) || r.Ignore.excepts(name) {
		return ""
	}
	return original
}

func (r *Rules) relative(name string) string {
	extension := path.Ext(name)
	for _, other := range sidecars[extension] {
		if original := strings.TrimSuffix(name, extension) + other; r.Private.Match(original, false) {
			return original
		}
	}
	if !strings.ContainsAny(name[len(name)-1:], "0123456789") && !slices.ContainsFunc(derivedHints, func(hint string) bool { return strings.Contains(name, hint) }) {
		return ""
	}
	if len(r.Private)+len(r.Ignore) == 0 && !strings.Contains(name, privateFolder) {
		return ""
	}
	for isFolder := false; name != "."; name, isFolder = path.Dir(name), true {
		if original := r.originalOf(name, isFolder); original != "" {
			return original
		}
	}
	return ""
}

// originalOf takes the marks off the last part of a name one by one, until what is left is private or ignored.
func (r *Rules) originalOf(name string, isFolder bool) string {
	dir, base := path.Split(name)
	// An archive of what is ignored is a usual way to publish it, as with rotated logs.
	archived, onlyCopied := false, true
	for base != "" {
		shorter := copyAffix.ReplaceAllString(base, "$1")
		if shorter == base && !isFolder {
			onlyCopied = false
			if shorter = archiveSuffix.ReplaceAllString(base, ""); shorter != base {
				archived = true
			} else {
				shorter = numberSuffix.ReplaceAllString(base, "")
			}
		}
		if shorter == base || shorter == "" {
			break
		}
		base = shorter
		original := dir + base
		if !isFolder && (r.IsPrivateByPattern(original) || onlyCopied && r.Ignore.Match(original, false)) {
			return original
		}
		if (isFolder || archived) && r.IsPrivateFolder(original) || isFolder && r.Ignore.Match(original, true) {
			return original + "/"
		}
	}
	return ""
}
