package pages

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Budget has the times until which the publisher's data budget holds back the files
// that are sent on request, and other changes. Each is zero if it does not.
type Budget struct {
	Requests time.Time `json:"requests_wait_until,omitzero"`
	Changes  time.Time `json:"changes_wait_until,omitzero"`
}

func (b Budget) news() string {
	const holds = "The publisher's data budget holds back "
	const requests = "files that are sent on request until "
	// Home is not told whether the reserve for these has run out too.
	const sooner = " Small or urgent changes may come sooner."
	switch {
	case b.Changes.IsZero() && b.Requests.IsZero():
		return ""
	case b.Changes.IsZero():
		return holds + requests + moment(b.Requests) + "."
	case b.Requests.IsZero() || moment(b.Requests) == moment(b.Changes):
		return holds + "changes until " + moment(b.Changes) + "." + sooner
	}
	return holds + "changes until " + moment(b.Changes) + ", and " + requests + moment(b.Requests) + "." + sooner
}

// badge words the freshness of a listing.
func (f Folder) badge() string {
	switch {
	case f.Freshness == "current":
		return "Up to date"
	case !f.Budget.Changes.IsZero():
		return "Held back"
	case !f.Online:
		return "Offline"
	case f.Freshness == "stale":
		return "Changes pending"
	}
	return "Checking"
}

// news says what is about to change, and what keeps it from that.
func (f Folder) news() string { return strings.TrimSpace(f.arrivals() + " " + f.Budget.news()) }

func (f Folder) arrivals() string {
	var sum Item
	var pushed, onDemand, outdated, held int
	for _, item := range f.Items {
		switch {
		case item.State == "":
		case item.HeldBack:
			held++
		case item.Outdated:
			outdated++
		case item.OnDemand && item.Arrived == 0:
			onDemand++
		default:
			pushed++
			sum.State = item.State
			sum.Arrived += item.Arrived
			sum.Coming += item.Coming
		}
	}
	switch {
	case !f.Online && len(f.Items) > 0 && !f.Budget.Changes.IsZero():
		// An agent whose budget is spent stays away on purpose.
		return "These are the latest copies that arrived."
	case !f.Online && len(f.Items) > 0:
		return "The publisher is out of reach. These are the latest copies that arrived."
	case !f.Online:
	case pushed == 1 && sum.State == "stale":
		return "A newer version is on its way, " + sum.percent() + "."
	case pushed == 1:
		return "A new file is on its way, " + sum.percent() + "."
	case pushed > 1:
		return humanize.Comma(int64(pushed)) + " files here are on their way, " + sum.percent() + "."
	case outdated > 0:
		return "The publisher has changed some files here since these copies were made."
	case onDemand > 0:
		return "Some files are fetched from the publisher when you open them, which may take a while."
	case f.Pending && held == 0:
		return "The latest versions of some files in this folder or below it have yet to arrive."
	}
	return ""
}

// progress stays below 100 until the whole has been checked.
func (i Item) progress() int64 { return min(100*i.Arrived/max(i.Coming, 1), 99) }

func (i Item) percent() string { return humanize.Comma(i.progress()) + "%" }

// delay says why a reader would not get the latest version of a file.
func (i Item) delay() string {
	how := "on its way"
	switch {
	case i.Withheld:
		return "withheld"
	case i.Outdated:
		return "changed since"
	case i.HeldBack:
		how = "held back"
	case i.Arrived > 0:
		how += ", " + i.percent()
	case i.OnDemand:
		how = "on request"
	}
	return map[string]string{"stale": "newer version " + how, "arriving": how}[i.State]
}
