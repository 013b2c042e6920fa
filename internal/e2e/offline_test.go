package e2e

import (
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/memnet"
)

func TestAnHourOfflineInVirtualTime(t *testing.T) {
	const rate = 50_000
	for name, outage := range map[string]func(*memnet.Host){"cut": (*memnet.Host).Cut, "silent": (*memnet.Host).Silence} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(f *virtualField) {
				before, after, film := []byte("all quiet"), []byte("the bridge is out"), noise("film", 60*rate)
				f.uplink.Shape(rate, 150*time.Millisecond)
				f.write("news.txt", before)
				f.expect(10*time.Second, "news.txt", before, "current")
				f.write("film.bin", film)
				if time.Sleep(35 * time.Second); f.has("film.bin", film) {
					f.t.Fatal("the film has arrived too soon")
				}

				outage(f.uplink)
				f.write("news.txt", after)
				f.expect(time.Hour, "news.txt", before, "unconfirmed")
				f.expect(0, "film.bin", nil, "")

				earlier := f.uplink.Sent()
				f.uplink.Restore()
				f.expect(25*time.Second, "news.txt", after, "current")
				f.expect(time.Minute, "film.bin", film, "current")
				if sent := f.uplink.Sent() - earlier; sent > int64(len(film))*2/3 {
					f.t.Errorf("%d bytes were sent after the outage, though half of the film's %d had gone before", sent, len(film))
				}
			})
		})
	}
}
