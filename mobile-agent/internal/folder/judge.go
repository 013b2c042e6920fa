package folder

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/preview"
)

// fate is what becomes of a photo once it has a copy.
type fate struct{ onDemand, private bool }

func (f *fate) UnmarshalText(text []byte) error {
	if f.onDemand, f.private = string(text) == "on_demand", string(text) == "private"; *f == (fate{}) {
		return fmt.Errorf(`pictures is "on_demand" or "private", not %q`, text)
	}
	return nil
}

type interval struct {
	Patterns
	length time.Duration
}

func parseIntervals(every map[string]cli.Duration) (all []interval, err error) {
	for text, length := range every {
		var p pattern
		if err := p.UnmarshalText([]byte(text)); err != nil {
			return nil, fmt.Errorf("under [every], %w", err)
		}
		if p.negated || time.Duration(length) < time.Second {
			return nil, fmt.Errorf(`under [every], %q needs a time of a second or more, and no "!": write it like "logs/*.csv" = "10m"`, text)
		}
		all = append(all, interval{Patterns{p}, time.Duration(length)})
	}
	return all, nil
}

// Recording matches the names that the agent gives to recordings: the stream, the number,
// and whether it was private.
var Recording = regexp.MustCompile(`^` + pages.Recordings + `/([a-z0-9-]+)/([0-9]{6,18})_[0-9T-]+Z(\.private)?\.(mp4|webm)$`)

// Copies reports whether photos get copies.
func (r *Rules) Copies() bool { return r.Pictures != fate{} }

// privateFolder is the name of the folders that are private unless the rules except them.
const privateFolder = "private"

// IsPrivateFolder judges a folder by its name. The methods after it judge files by theirs.
func (r *Rules) IsPrivateFolder(name string) bool {
	return r.Private.Match(name, true) || r.inPrivateFolder(name)
}

// inPrivateFolder reports whether a folder, or one above it, is named privateFolder, and no pattern decides on it.
func (r *Rules) inPrivateFolder(folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if !strings.EqualFold(path.Base(folder), privateFolder) {
			continue
		}
		if _, decided := r.Private.last(folder, true); !decided {
			return true
		}
	}
	return false
}

// IsPrivateByPattern leaves out the photos that are private only because readers get copies of them.
func (r *Rules) IsPrivateByPattern(name string) bool {
	recording := Recording.FindStringSubmatch(name)
	return r.Private.covers(name) || r.Private.coversCompanion(name) || r.inPrivateFolder(path.Dir(name)) || recording != nil && recording[3] != ""
}

// IsPrivate reports whether the name alone makes a file private.
func (r *Rules) IsPrivate(name string) bool {
	return r.IsPrivateByPattern(name) || r.PrivatePhotos() && preview.IsPhoto(name)
}

// PrivatePhotos reports whether the originals of all photos are private.
func (r *Rules) PrivatePhotos() bool { return r.Pictures.private }

// IsOnDemand holds for recordings, unless a pattern excepts them.
func (r *Rules) IsOnDemand(name string) bool {
	return r.OnDemand.Match(name, false) || r.Pictures.onDemand && preview.IsPhoto(name) || Recording.MatchString(name) &&
		!slices.ContainsFunc(r.OnDemand, func(p pattern) bool {
			return p.negated && Patterns{{glob: p.glob, foldersOnly: p.foldersOnly}}.Match(name, false)
		})
}

// IsUrgent holds for the copy of an urgent photo, in place of the original.
func (r *Rules) IsUrgent(name string) bool {
	return r.Urgent.covers(name) && (!r.Copies() || !preview.IsPhoto(name) || !preview.Decodable(name))
}

// IsKept reports whether a file stays at home when it is deleted here.
func (r *Rules) IsKept(name string) bool { return r.Keep.covers(name) }

// IsIgnored reports whether a file is left out.
func (r *Rules) IsIgnored(name string) bool {
	return r.Ignore.covers(name) || r.Ignore.coversCompanion(name)
}

// Interval is the least time between two versions of a file: the longest that fits it.
func (r *Rules) Interval(name string) (longest time.Duration) {
	for _, i := range r.intervals {
		if i.length > longest && i.Match(name, false) {
			longest = i.length
		}
	}
	return longest
}

// Unmatched returns the private patterns that fit none of the names, and may be mistyped.
func (r *Rules) Unmatched(names []string) (texts []string) {
	for _, p := range r.Private {
		if !p.negated && !slices.ContainsFunc(names, func(name string) bool { return Patterns{p}.Match(name, false) }) {
			texts = append(texts, p.text)
		}
	}
	return texts
}
