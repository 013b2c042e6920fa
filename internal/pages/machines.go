package pages

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/url"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// ListingJSON is Listing for programs. Fields are added, never removed.
func ListingJSON(f Folder) (*Document, error) {
	type entry struct {
		Name     string          `json:"name"`
		URL      string          `json:"url"`
		Type     string          `json:"type"`
		Size     int64           `json:"size"`
		Modified time.Time       `json:"modified,omitzero"`
		Digest   protocol.Digest `json:"sha256,omitzero"`
		State    string          `json:"state,omitempty"`
		Percent  int64           `json:"percent,omitzero"`
		HeldBack bool            `json:"held_back,omitzero"`
		Withheld bool            `json:"withheld,omitzero"`
	}
	listing := struct {
		Site      protocol.Site `json:"site"`
		Path      string        `json:"path"`
		Freshness string        `json:"freshness"`
		Online    bool          `json:"online"`
		Seen      time.Time     `json:"last_seen,omitzero"`
		Status    string        `json:"status,omitempty"`
		Budget    Budget        `json:"budget,omitzero"`
		Live      []Live        `json:"live"`
		Entries   []entry       `json:"entries"`
		Next      string        `json:"next,omitempty"`
	}{f.Site, f.Path, f.Freshness, f.Online, f.Seen.UTC(), f.news(), Budget{f.Budget.Requests.UTC(), f.Budget.Changes.UTC()}, append([]Live{}, f.Live...), []entry{}, ""}
	for _, i := range f.Items {
		kind := map[bool]string{true: "folder", false: "file"}[i.Dir]
		listing.Entries = append(listing.Entries, entry{i.Name, i.link(), kind, i.Size, i.Modified.UTC(), i.Digest, i.State, i.progress(), i.HeldBack, i.Withheld})
	}
	if f.Next != "" {
		listing.Next = "?format=json&after=" + url.QueryEscape(f.Next)
	}
	body, err := json.Marshal(listing)
	return &Document{body: append(body, '\n'), kind: "application/json", policy: basePolicy}, err
}

// Atom makes the feed (RFC 4287) at self, of the files that are new or changed in the site at root.
func Atom(site protocol.Site, root, self string, recent []Item) (*Document, error) {
	type link struct {
		Rel  string `xml:"rel,attr"`
		Href string `xml:"href,attr"`
	}
	type entry struct {
		ID      string    `xml:"id"`
		Title   string    `xml:"title"`
		Updated time.Time `xml:"updated"`
		Link    link      `xml:"link"`
		Summary string    `xml:"summary"`
	}
	feed := struct {
		XMLName xml.Name      `xml:"http://www.w3.org/2005/Atom feed"`
		ID      string        `xml:"id"`
		Title   protocol.Site `xml:"title"`
		Author  protocol.Site `xml:"author>name"`
		Updated time.Time     `xml:"updated"`
		Links   []link        `xml:"link"`
		Entries []entry       `xml:"entry"`
	}{ID: root, Title: site, Author: site, Updated: time.Unix(0, 0).UTC(), Links: []link{{"alternate", root}, {"self", self}}}
	for _, i := range recent {
		// Each version is an entry of its own, since feed readers seldom show one again.
		address := root + i.link()[len("./"):]
		summary := size(i.Size)
		if i.Withheld {
			summary += ", withheld"
		}
		feed.Entries = append(feed.Entries, entry{fmt.Sprintf("%s#%.16s", address, i.version()), i.Name, i.Modified.UTC(), link{"alternate", address}, summary})
	}
	if len(recent) > 0 {
		feed.Updated = feed.Entries[0].Updated
	}
	body, err := xml.Marshal(feed)
	return &Document{body: append([]byte(xml.Header), body...), kind: "application/atom+xml", policy: basePolicy}, err
}
