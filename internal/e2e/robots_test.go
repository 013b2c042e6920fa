package e2e

import (
	"net/http"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func isIndexable(r rig.Response) bool { return r.Header.Get("X-Robots-Tag") != "noindex" }

func TestOnlyListedSitesMayBeIndexed(t *testing.T) {
	t.Parallel()
	f := newField(t)
	north, mirror := f.home.StartNeighbor("north"), audience{t, f.home.StartMirror("copy", false)}
	files := tree{"notes/a.txt": []byte("a"), "about/index.html": []byte("<p>about")}
	f.write(files)
	f.write(tree{"well.jpg": fromAPhone("well")})
	paths := []string{"/camp/", "/camp/?format=json", "/camp/notes/a.txt", "/camp/about/", "/camp/well.jpg?thumbnail=", "/_/atom/camp", "/_/watch/camp/gps"}

	for _, listed := range []bool{false, true, false} {
		lan := rig.FreeAddress(t)
		flags := []string{"--lan", lan}
		if listed {
			flags = append(flags, "--listed")
		}
		publisher := f.agent.Publish(f.folder, flags...)
		feed := f.agent.Start("feed", "gps")
		expect := func(url string, indexable bool) {
			t.Helper()
			rig.Eventually(t, url+" has the right X-Robots-Tag", func() bool {
				r := rig.Request(http.MethodHead, url)
				return r.Status == http.StatusOK && isIndexable(r) == indexable
			})
		}
		for _, path := range paths {
			expect(f.home.URL+path, listed)
			expect(mirror.home.URL+path, listed)
		}
		expect(f.home.URL+"/_/feed/camp/gps", listed)
		expect(f.home.URL+"/", true)
		for _, url := range []string{north.URL + "/_/watch/camp/gps", north.URL + "/_/feed/camp/gps", "http://" + lan + "/camp/", "http://" + lan + "/camp/notes/a.txt"} {
			expect(url, false)
		}
		if r := f.get("notes/a.txt", "If-None-Match", etagOf(files["notes/a.txt"])); r.Status != http.StatusNotModified || isIndexable(r) != listed {
			t.Errorf("a conditional request is answered with %d %v", r.Status, r.Header)
		}
		feed.Stop()
		publisher.Stop()
	}
}
