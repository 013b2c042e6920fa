package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

func TestALogUnderEveryCostsLittleMoreThanItsRows(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write(".fieldcast.toml", []byte("[every]\n'logs/*.csv' = '10m'"))
		time.Sleep(5 * time.Second)
		var log []byte
		versions := map[string]bool{}
		cost := f.cost(func() {
			for i := range 1790 {
				n := noise(fmt.Sprint(i), 3)
				log = fmt.Appendf(log, "%s,%d.%d,%d\n", time.Now().Format(time.RFC3339), n[0]/8, n[1]%10, n[2])
				f.write("logs/wind.csv", log)
				if time.Sleep(time.Second); i%30 == 29 {
					versions[f.request(http.MethodHead, f.site+"logs/wind.csv").Header.Get("ETag")] = true
				}
			}
			f.await(20*time.Second, "logs/wind.csv", log)
		})
		idle, rows := f.cost(func() { time.Sleep(30 * time.Minute) }), int64(len(must(zstd.NewWriter(nil)).EncodeAll(log, nil)))
		if t.Logf("%d bytes, of which %d would go when idle, for rows that compress to %d", cost, idle, rows); len(versions) != 3 || cost-idle > 2*rows {
			t.Errorf("readers saw %d versions", len(versions))
		}
	})
}

func TestKeepNeverLosesWhatHomeHas(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write(".fieldcast.toml", []byte("keep = ['logs/']"))
		for _, name := range []string{"logs/a.csv", "logs/b.csv", "other.txt", "stays.txt"} {
			f.write(name, []byte(name))
			f.await(time.Minute, name, []byte(name))
		}
		// These are announced, and deleted before they have crossed.
		f.slow()
		f.write("logs/b.csv", noise("b", 3_000_000))
		f.write("logs/c.csv", noise("c", 3_000_000))
		time.Sleep(5 * time.Second)
		for _, name := range []string{"logs/a.csv", "logs/b.csv", "logs/c.csv", "other.txt"} {
			if f.events <- name; os.Remove(filepath.Join(f.folder, name)) != nil {
				t.Fatal(name)
			}
		}
		for range 2 {
			f.expect(time.Minute, "logs/a.csv", []byte("logs/a.csv"), "current")
			f.expect(0, "logs/b.csv", []byte("logs/b.csv"), "current")
			if f.get("logs/c.csv").Status != http.StatusNotFound || f.get("other.txt").Status != http.StatusNotFound || f.status().Pending.Files != 0 {
				t.Errorf("%+v", f.status())
			}
			f.stopAgent()
			f.write(".fieldcast.toml", nil)
			f.startAgent()
		}
	})
}

func TestRulesThatVanishMakeNothingPublic(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "notes/a.txt": secretText})
	publisher := f.agent.Publish(f.folder)
	f.remove(".fieldcast.toml")
	f.awaitHeld(1)
	publisher.Stop()
	expectOutput(t, f.agent.Once(f.folder), 3, "the rules that keep it private are gone")
	f.write(tree{".fieldcast.toml": nil})
	expectOutput(t, f.agent.Once(f.folder), 3, "the rules that keep it private are gone")
	f.expectStatus(http.StatusNotFound, "notes/a.txt")
	f.seed(tree{".fieldcast.toml": []byte("private = []")})
	f.expect(tree{"notes/a.txt": secretText})
}
