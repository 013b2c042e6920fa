package pages

import (
	"cmp"
	"html/template"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/protocol"
)

// With their styles and script, these keep a page under 50 KB.
const itemsBytes, recentBytes, readmeBytes = 22_000, 3000, 11_000

// A listing has at most MostNames as JSON, and MostRows as a page.
const MostNames, MostRows = 1000, 100

// InspectionDeadline returns until when a listing that is begun now may read files to learn their digests.
// Those that are left over have none in it, and the next request goes on with them. Programs wait longer than people.
func InspectionDeadline(asJSON bool) time.Time {
	if asJSON {
		return time.Now().Add(20 * time.Second)
	}
	return time.Now().Add(time.Second)
}

// Folder is one page of a folder's listing.
type Folder struct {
	Site protocol.Site
	// Path is the folder within the site: "" or "a/b".
	Path string
	// Top is the highest folder that the reader may see.
	Top string
	// Linked says that the reader has come by a private link or to the agent, where there is no Atom feed.
	Linked bool
	Items  []Item
	// After and Next, unless empty, are the "after" query parameter of this page and of the following one.
	After, Next string
	Live        []Live
	// Recent are named by their paths, the latest first.
	Recent []Item
	Readme Readme
	// Freshness is "current", "unconfirmed" or "stale".
	Freshness string
	// Pending says that some file in the folder or below it lacks its latest version, on whichever page.
	Pending bool
	Budget  Budget
	Publisher
}

// Publisher is how a site's agent stands.
type Publisher struct {
	Online bool
	// Seen is zero if it has never connected.
	Seen time.Time
}

// Presence words it.
func (p Publisher) Presence() string {
	switch {
	case p.Online:
		return "Publisher online"
	case p.Seen.IsZero():
		return "Publisher not seen yet"
	}
	return "Publisher last seen " + ago(p.Seen)
}

// ago does not count seconds, so that a page seldom changes by itself.
func ago(t time.Time) string {
	if time.Since(t) < time.Minute {
		return "less than a minute ago"
	}
	return humanize.Time(t)
}

// Item is a file or a folder in a listing.
type Item struct {
	Name string
	Dir  bool
	Size int64
	// Modified is zero for folders, and for files that have yet to arrive.
	Modified time.Time
	// Digest is that of the bytes that readers get. Where that is not known it is zero, and Tag stands for the version.
	Digest, Tag protocol.Digest
	// State is "stale" while the publisher has a newer version, "arriving" while
	// there is no copy at all, and otherwise empty. Home has Arrived of that version's Coming bytes.
	State           string
	Arrived, Coming int64
	// OnDemand says that it is sent only when a reader asks.
	OnDemand bool
	// Outdated says that it is stale, although no newer version is on its way yet.
	Outdated bool
	// HeldBack says that the publisher's data budget keeps its latest version from coming.
	HeldBack bool
	// Withheld says that readers cannot have it, since its position cannot be taken out.
	Withheld bool
	// Picture says that it belongs in the gallery.
	Picture bool
}

// Live is a resource that is being published now.
type Live struct {
	Name protocol.Name `json:"name"`
	// Kind is "stream" or "feed".
	Kind string `json:"kind"`
}

var listingPage = newPage("listing.html", basePolicy+ownScripts, template.FuncMap{
	"heading": Folder.heading, "ancestors": Folder.ancestors, "badge": Folder.badge, "news": Folder.news, "rows": Folder.rows, "gallery": Folder.gallery,
	"link": Item.link, "delay": Item.delay, "version": Item.version, "ago": ago, "original": preview.Original,
	"size": size,
})

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// version tells the versions of a file apart.
func (i Item) version() protocol.Digest { return cmp.Or(i.Digest, i.Tag) }

// Size returns the length of the document, uncompressed.
func (d *Document) Size() int { return len(d.body) }

// began words the time in a recording's name.
func (i Item) began() string {
	_, rest, _ := strings.Cut(i.Name, "_")
	stamp, _, _ := strings.Cut(rest, ".")
	if at, err := time.Parse(RecordingTime, stamp); err == nil {
		return at.Format("2 Jan 2006, 15:04:05 UTC")
	}
	return i.Name
}

// Listing makes a folder's page. Its links are relative, so the request's path must end in a slash.
func Listing(f Folder) (*Document, error) {
	f.Recent = f.Recent[:fitting(f.Recent, recentBytes)]
	// A photo that has a copy is in the gallery only as that.
	f.Items = slices.Clone(f.Items)
	for i, item := range f.Items {
		f.Items[i].Picture = item.Picture && !slices.ContainsFunc(f.Items, func(other Item) bool { return other.Name == item.Name+preview.CopySuffix })
	}
	return listingPage.render(f)
}

// Fitting returns how many of the items make a page: at least one, if there is any.
func Fitting(items []Item) int { return max(fitting(items, itemsBytes), min(len(items), 1)) }

func fitting(items []Item, room int) int {
	const markup = 190
	for i, item := range items {
		text := len(item.link()) + len(template.HTMLEscapeString(item.Name)) + 4*strings.Count(item.Name, "+")
		if item.Picture {
			text *= 2
		}
		if room -= markup + text + len(item.delay()); room < 0 {
			return i
		}
	}
	return len(items)
}

// rows puts folders first.
func (f Folder) rows() []Item {
	return append(f.only(func(i Item) bool { return i.Dir }), f.only(func(i Item) bool { return !i.Dir && !i.Picture })...)
}

func (f Folder) gallery() []Item { return f.only(func(i Item) bool { return i.Picture }) }

func (f Folder) only(wanted func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(f.Items), func(i Item) bool { return !wanted(i) })
}

func (f Folder) heading() string { return path.Base(path.Join(string(f.Site), f.Path)) }

type ancestor struct{ Name, Link string }

// ancestors lists the folders above f, Top first: at most the nearest eight.
func (f Folder) ancestors() []ancestor {
	names := strings.Split(path.Join(string(f.Site), f.Path), "/")
	above := make([]ancestor, len(names)-1)
	for i := range above {
		above[i] = ancestor{names[i], strings.Repeat("../", len(above)-i)}
	}
	return above[max(strings.Count(path.Join(string(f.Site), f.Top), "/"), len(above)-8):]
}

// link begins with "./" so that a colon in the name cannot make it a scheme.
func (i Item) link() string {
	link := "./" + strings.ReplaceAll(url.PathEscape(i.Name), "%2F", "/")
	if i.Dir {
		link += "/"
	}
	return link
}
