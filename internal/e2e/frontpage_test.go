package e2e

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"image/jpeg"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// weigh returns the bytes of a page with its styles and scripts, uncompressed.
func weigh(root, route string, seen map[string]bool) int {
	if seen[route] {
		return 0
	}
	seen[route] = true
	body := rig.Get(root + route).Body
	sum := len(body)
	for _, match := range regexp.MustCompile(`(?:"/_/assets/|(?:from|import) "\./)([\w.]+)"`).FindAllSubmatch(body, -1) {
		sum += weigh(root, path.Join("/_/assets", string(match[1])), seen)
	}
	return sum
}

func TestALargeFolderIsPagedAndLight(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"README.md": []byte(strings.Repeat("A *long* report, with [links](a.txt) & signs.\n\n", 2000))}
	for i := range 230 {
		files[fmt.Sprintf("%03d %s.txt", i, strings.Repeat("報&", i%40))] = []byte("text")
	}
	f.seed(files)
	for name, page := range map[string][2]string{"listing": {f.home.URL, "/camp/"}, "root": {f.home.URL, "/"},
		"player": {f.home.URL, "/_/watch/camp/gate"}, "console": {f.agent.Publish(f.folder).URL, "/"}} {
		seen := map[string]bool{}
		limit := 50_000
		if name == "console" {
			limit = 80_000 // The agent serves it to the publisher, so it crosses no narrow link.
		}
		if size := weigh(page[0], page[1], seen); size >= limit || len(seen) < 3 {
			t.Errorf("the %s is %d bytes, in %v", name, size, seen)
		}
	}

	rows, pages := 0, 0
	for next := [][]byte{nil, nil}; next != nil; pages++ {
		body := rig.Get(f.url("") + string(next[1])).Body
		rows += bytes.Count(body, []byte("<tr><td>"))
		next = regexp.MustCompile(`rel="next" href="([^"]*)"`).FindSubmatch(body)
	}
	if rows != len(files) || pages < 3 {
		t.Errorf("%d pages list %d of %d files", pages, rows, len(files))
	}
}

func TestTheFrontPageForPeopleAndPrograms(t *testing.T) {
	t.Parallel()
	f, own := newField(t), []byte("<h1>Mine</h1>")
	files := tree{".fieldcast.toml": []byte(privateNotes), "notes/witnesses.txt": secretText, "own/index.html": own, "roof.jpg": photo("roof"),
		"a&b.txt": []byte("ab"), "README.md": []byte("\ufeff# Camp\r\n\r\nWater is **low**. <script>alert(1)</script> [x](javascript:alert(1))\r\n")}
	f.seed(files)

	page := string(f.get("").Body)
	for text, want := range map[string]bool{"<strong>low</strong>": true, "What is new": true, `src="./roof.jpg?thumbnail=`: true, "Publisher last seen": true,
		"# Camp": false, "<script>alert": false, "javascript:": false, "witnesses": false} {
		if strings.Contains(page, text) != want {
			t.Errorf("has %q: %t\n%s", text, !want, page)
		}
	}
	if body := f.get("own/").Body; !bytes.Equal(body, own) {
		t.Errorf("the publisher's page has become %s", body)
	}
	thumbnail := rig.Get(f.url("roof.jpg") + "?thumbnail=").Body
	if size, err := jpeg.DecodeConfig(bytes.NewReader(thumbnail)); err != nil || size.Width > 640 || len(thumbnail) > 50_000 {
		t.Errorf("the thumbnail: %d bytes, %+v, %v", len(thumbnail), size, err)
	}

	var listing struct {
		Entries []struct {
			Name, Type, SHA256 string
		}
	}
	if err := json.Unmarshal(f.get("", "Accept", "application/json").Body, &listing); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, entry := range listing.Entries {
		if names = append(names, entry.Name); entry.Type == "file" && `"`+entry.SHA256+`"` != etagOf(files[entry.Name]) {
			t.Errorf("the digest of %+v", entry)
		}
	}
	if slices.Sort(names); !slices.Equal(names, []string{"README.md", "a&b.txt", "own", "roof.jpg"}) {
		t.Errorf("the JSON lists %q", names)
	}

	var atom struct {
		Links []struct {
			Href string `xml:"href,attr"`
		} `xml:"entry>link"`
	}
	if err := xml.Unmarshal(rig.Get(f.home.URL+"/_/atom/camp").Body, &atom); err != nil || len(atom.Links) != 4 {
		t.Fatalf("the feed: %+v, %v", atom, err)
	}
	for _, link := range atom.Links {
		if r := rig.Get(link.Href); r.Status != http.StatusOK {
			t.Errorf("%s: %d", link.Href, r.Status)
		}
	}
}

func TestTheRootPageListsOnlySitesThatAsk(t *testing.T) {
	t.Parallel()
	f := newField(t)
	named := func(site string) bool { return bytes.Contains(rig.Get(f.home.URL).Body, []byte("/"+site+"/")) }
	f.seed(tree{"a.txt": []byte("a")})
	ship := rig.Join(t, f.home.Invite("ship"))
	ship.Once(f.folder, "--listed").OK(t)
	if rig.Eventually(t, "ship is listed", func() bool { return named("ship") }); named("camp") {
		t.Error("camp is listed unasked")
	}
	ship.Once(f.folder).OK(t)
	rig.Eventually(t, "ship is no longer listed", func() bool { return !named("ship") })
}
