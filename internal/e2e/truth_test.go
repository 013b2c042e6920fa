package e2e

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// jsonListing is what a program gets of a folder.
type jsonListing struct {
	Freshness, Status string
	Budget            struct {
		Requests time.Time `json:"requests_wait_until"`
		Changes  time.Time `json:"changes_wait_until"`
	}
	Entries []jsonEntry
}

type jsonEntry struct {
	Name, State, SHA256 string
	Withheld            bool
	HeldBack            bool `json:"held_back"`
}

func parseListing(r rig.Response) (l jsonListing) {
	must(0, json.Unmarshal(r.Body, &l))
	return l
}

func (a audience) listing(folder string) jsonListing {
	return parseListing(a.get(folder, "Accept", "application/json"))
}

func (l jsonListing) entry(name string) jsonEntry {
	for _, e := range l.Entries {
		if e.Name == name {
			return e
		}
	}
	return jsonEntry{}
}

// declare announces an entry with the terms of its site, and waits for the acknowledgement.
func (a *rawAgent) declare(entry protocol.Entry, terms protocol.Announce) {
	a.t.Helper()
	terms.Entries = []protocol.Entry{entry}
	terms.Sign(a.grant.Site(), a.dialer.Identity)
	a.send(&terms)
	rawExpect(a, func(s *protocol.Stats) bool { return s.Announced == a.counter })
}

// declareTerms has home take terms, by way of an empty file.
func (a *rawAgent) declareTerms(terms protocol.Announce) {
	a.t.Helper()
	a.declare(a.entry("empty", nil), terms)
}

func TestAnOutdatedFileIsStaleWhereverItIsShown(t *testing.T) {
	t.Parallel()
	site := audience{t, startHome(t)}
	agent := rawJoin(t, site.home, "camp")
	agent.publish("data/cases.db", []byte("rows"))
	agent.declareTerms(protocol.Announce{Outdated: []protocol.Path{"data/cases.db"}})
	if got := freshnessOf(site.get("data/cases.db")); got != "stale" {
		t.Errorf("the file is %q", got)
	}
	if got := site.listing("data/").entry("cases.db"); got.State != "stale" {
		t.Errorf("its entry is %+v", got)
	}
	for _, folder := range []string{"", "data/"} {
		if r := site.get(folder); freshnessOf(r) != "stale" || bytes.Contains(r.Body, []byte("Up to date")) || bytes.Contains(r.Body, []byte("on its way")) {
			t.Errorf("the page of %q is %s:\n%s", folder, freshnessOf(r), r.Body)
		}
	}
	agent.declareTerms(protocol.Announce{})
	for _, path := range []string{"", "data/", "data/cases.db"} {
		site.awaitFreshness(path, "current")
	}
}

func TestAListingIsStaleForWhatIsPendingBelowItButNotForWhatIsPrivate(t *testing.T) {
	t.Parallel()
	site := audience{t, startHome(t)}
	agent := rawJoin(t, site.home, "camp")
	agent.publish("maps/north.txt", []byte("north"))
	secret := agent.entry("notes/names.txt", []byte("names"))
	secret.Private = true
	agent.declare(secret, protocol.Announce{})
	unasked := agent.entry("maps/large.bin", []byte("large"))
	unasked.OnDemand = true
	agent.declare(unasked, protocol.Announce{})
	site.awaitFreshness("", "current")
	agent.announce("maps/north.txt", []byte("north, again"))
	if r := site.get(""); freshnessOf(r) != "stale" || bytes.Contains(r.Body, []byte("Up to date")) {
		t.Errorf("the front page is %s:\n%s", freshnessOf(r), r.Body)
	}
}

func TestReadersAreToldThatTheBudgetHoldsAFileBack(t *testing.T) {
	t.Parallel()
	const hour, day = 3600, 24 * 3600
	site := audience{t, startHome(t)}
	agent := rawJoin(t, site.home, "camp")
	film := agent.entry("film.bin", []byte("film"))
	film.OnDemand = true
	agent.declare(film, protocol.Announce{})
	agent.declare(agent.entry("log.txt", []byte("log")), protocol.Announce{Waits: protocol.Waits{Requests: day, Changes: hour}})
	for path, wait := range map[string]int{"film.bin": day, "log.txt": hour} {
		r := site.get(path)
		retry, _ := strconv.Atoi(r.Header.Get("Retry-After"))
		if r.Status != http.StatusServiceUnavailable || retry > wait || retry < wait-600 || !bytes.Contains(r.Body, []byte("data budget holds this file back until")) {
			t.Errorf("%s: %d, again in %d s:\n%s", path, r.Status, retry, r.Body)
		}
	}
	listing := site.listing("")
	if !strings.Contains(listing.Status, "data budget") || listing.Budget.Requests.Sub(listing.Budget.Changes) != (day-hour)*time.Second || !listing.entry("log.txt").HeldBack {
		t.Errorf("the listing is %+v", listing)
	}
	if page := string(site.get("").Body); !strings.Contains(page, "data budget holds back changes until") || strings.Contains(page, "on its way") || strings.Contains(page, "Up to date") {
		t.Errorf("the page is:\n%s", page)
	}
	agent.declareTerms(protocol.Announce{})
	if page := site.get("").Body; bytes.Contains(page, []byte("budget")) {
		t.Errorf("the budget is blamed although it holds nothing back:\n%s", page)
	}
}
