package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/agent"
)

// slowRate is the uplink of the tests in virtual time, in bytes a second.
const slowRate = 100_000

func (f *virtualField) slow() { f.uplink.Shape(slowRate, 30*time.Millisecond) }

func TestManyReadersShareOneTransferAndGetItAsItArrives(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		film := noise("film", 20*slowRate)
		f.slow()
		if cost := f.cost(func() { f.write("film.bin", film); time.Sleep(time.Minute) }); cost > 20_000 {
			f.t.Errorf("%d bytes went before anybody asked", cost)
		}
		if listing := string(f.get("").Body); !strings.Contains(listing, "on request") || strings.Contains(listing, "its way") {
			f.t.Errorf("the listing says %s", listing)
		}
		var readers sync.WaitGroup
		cost := f.cost(func() {
			for i := range 10 {
				readers.Go(func() {
					time.Sleep(time.Duration(i) * time.Second)
					began := time.Now()
					response := must(f.reader.Get(f.site + "film.bin"))
					defer response.Body.Close()
					head := must(io.ReadAll(io.LimitReader(response.Body, 1000)))
					waited := time.Since(began)
					if rest, err := io.ReadAll(response.Body); err != nil || waited > 3*time.Second || !bytes.Equal(append(head, rest...), film) {
						f.t.Errorf("%s began after %s, and had %d more bytes: %v", response.Status, waited, len(rest), err)
					}
				})
			}
			readers.Wait()
		})
		if cost > int64(len(film))*11/10 {
			f.t.Errorf("ten readers of %d bytes cost %d", len(film), cost)
		}
	}, pulling)
}

func TestAReaderOfAStaleCopyWaitsBrieflyOnlyInPullMode(t *testing.T) {
	old, quick, long := []byte("old"), noise("quick", slowRate), noise("long", 10*slowRate)
	inVirtualTime(t, func(f *virtualField) {
		f.slow()
		f.write("a", old)
		f.expect(5*time.Second, "a", old, "current")
		f.write("a", quick)
		f.expect(5*time.Second, "a", quick, "current")
		f.write("a", long)
		began := time.Now()
		if f.expect(5*time.Second, "a", quick, "stale"); time.Since(began).Round(time.Second) != 8*time.Second {
			f.t.Errorf("the reader waited for %s", time.Since(began)-5*time.Second)
		}
		f.await(10*time.Second, "a", long)
	}, pulling)
	inVirtualTime(t, func(f *virtualField) {
		f.slow()
		f.write("a", old)
		f.expect(5*time.Second, "a", old, "current")
		f.write("a", long[:3*slowRate])
		f.expect(2*time.Second, "a", old, "stale")
	})
}

func TestAReadHasTheAgentLook(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write("a", []byte("one"))
		f.expect(5*time.Second, "a", []byte("one"), "current")
		time.Sleep(4 * time.Second)
		f.save("a", []byte("two")) // With no notice, and long before the next scan.
		f.save("new/b", []byte("three"))
		f.save(".env", []byte("secret"))
		for _, path := range []string{"a", "new/b", ".env"} {
			f.get(path)
		}
		f.expect(time.Second, "a", []byte("two"), "current")
		f.expect(0, "new/b", []byte("three"), "current")
		if r := f.get(".env"); r.Status != http.StatusNotFound {
			f.t.Errorf(".env: %d", r.Status)
		}
	}, pulling)
}

func TestARequestIsRememberedForTheAgentsReturn(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		asked, other := []byte("asked for"), []byte("not asked for")
		f.write("asked", asked)
		f.write("other", other)
		time.Sleep(5 * time.Second)
		f.stopAgent()
		time.Sleep(time.Second)
		r := f.get("asked")
		if page := string(r.Body); r.Status != http.StatusServiceUnavailable || r.Header.Get("Retry-After") == "" ||
			!strings.Contains(page, "offline") || !strings.Contains(page, `http-equiv="refresh"`) {
			f.t.Errorf("%d, %v: %s", r.Status, r.Header, page)
		}
		time.Sleep(time.Hour)
		f.startAgent()
		if f.await(10*time.Second, "asked", asked); f.has("other", other) {
			f.t.Error("the other file was sent too")
		}
	}, pulling)
}

func TestWhatAWantedPageEmbedsFollowsIt(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		embedded := tree{"css/s.css": []byte(`body{background:url(bg.png)}`), "css/bg.png": []byte("bg"), "map.png": []byte("map")}
		others := tree{"far.html": []byte("far"), "huge.png": noise("huge", 3<<20)}
		page := []byte(`<link rel=stylesheet href=css/s.css><img src=map.png><img src=huge.png><a href=far.html>far</a>`)
		for _, files := range []tree{embedded, others, {"index.html": page}} {
			for path, data := range files {
				f.write(path, data)
			}
		}
		f.expect(5*time.Second, "", page, "current")
		time.Sleep(5 * time.Second)
		for want, files := range map[bool]tree{true: embedded, false: others} {
			for path, data := range files {
				if f.has(path, data) != want {
					f.t.Errorf("%s has arrived: %v", path, !want)
				}
			}
		}
	}, pulling)
}

func TestAReaderMovesAFileForwardInPushMode(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.slow()
		f.write(".fieldcast.toml", []byte(`on_demand = ["raw/"]`))
		for i := range 10 {
			f.write(fmt.Sprint(i), noise(fmt.Sprint(i), 10*slowRate))
		}
		last, raw := noise("last", 12*slowRate), noise("raw", slowRate)
		f.write("last", last)
		f.write("raw/x", raw)
		began := time.Now()
		if f.expect(8*time.Second, "last", last, "current"); time.Since(began) > 25*time.Second {
			f.t.Errorf("it took until %s", time.Since(began))
		}
		if time.Sleep(3 * time.Minute); f.has("raw/x", raw) {
			f.t.Error("a file went unasked that is on demand")
		}
		f.expect(0, "raw/x", raw, "current")
	}, func(c *agent.Config) { c.Connections = 1 })
}

func TestReadersCannotSpendWithoutBound(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		const size = 200_000
		f.slow()
		for i := range 10 {
			f.write(fmt.Sprint(i), noise(fmt.Sprint(i), size))
		}
		time.Sleep(5 * time.Second)
		cost := f.cost(func() {
			var readers sync.WaitGroup
			for i := range 10 {
				readers.Go(func() { f.get(fmt.Sprint(i)) })
			}
			readers.Wait()
			time.Sleep(time.Minute)
			f.stopAgent()
			f.startAgent()
			time.Sleep(time.Minute)
		})
		if notices := fmt.Sprint(f.status().Budget.Notices); cost < 2*size || cost > 550_000 || !strings.Contains(notices, "--pull-limit") {
			f.t.Errorf("readers spent %d bytes, and status says %s", cost, notices)
		}
		f.stopAgent()
		time.Sleep(24 * time.Hour)
		if cost := f.cost(func() { f.startAgent(); time.Sleep(time.Minute) }); cost < 2*size {
			f.t.Errorf("on the next day, %d bytes went", cost)
		}
	}, pulling, func(c *agent.Config) { c.PullLimit = "500KB/day" })
}

func TestReadersCannotStarveOtherUpdates(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.slow()
		f.write(".fieldcast.toml", []byte(`on_demand = ["raw/"]`))
		for i := range 40 {
			f.write(fmt.Sprint("raw/", i), noise(fmt.Sprint(i), 5*slowRate))
		}
		time.Sleep(5 * time.Second)
		var readers sync.WaitGroup
		for i := range 40 {
			readers.Go(func() { f.get(fmt.Sprint("raw/", i)) })
		}
		time.Sleep(time.Second)
		f.write("report", []byte("unread"))
		f.await(2*time.Minute, "report", []byte("unread"))
		f.stopAgent()
		readers.Wait()
	})
}
