package e2e

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/home-server/home"
	"github.com/fieldcast/fieldcast/internal/memnet"
	"github.com/fieldcast/fieldcast/mobile-agent/agent"
	"github.com/fieldcast/fieldcast/protocol"
)

// seeded is randomness that several goroutines may draw on.
type seeded struct {
	mu     sync.Mutex
	source *rand.ChaCha8
}

func newSeeded(seed byte) *seeded { return &seeded{source: rand.NewChaCha8([32]byte{seed})} }

func (s *seeded) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.source.Read(p)
}

// virtualField is a home, an agent and a reader in one process, on a network in memory.
type virtualField struct {
	t            *testing.T
	uplink       *memnet.Host
	reader       *http.Client
	folder, site string
	events       chan string
}

// inVirtualTime runs test with both programs started. The bubble ends only if
// nothing that they started outlives them.
func inVirtualTime(t *testing.T, test func(*virtualField)) {
	synctest.Test(t, func(t *testing.T) {
		hosts := memnet.New()
		f := &virtualField{t: t, uplink: hosts.Host("laptop"), folder: t.TempDir(), events: make(chan string),
			reader: &http.Client{Transport: &http.Transport{DisableKeepAlives: true,
				DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
					return hosts.Host("reader").Dial(ctx, address)
				}}}}
		var programs sync.WaitGroup
		defer programs.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		ready := make(chan string)
		start := func(run func() error) string {
			programs.Go(func() {
				if err := run(); err != nil {
					t.Error(err)
					stop()
				}
			})
			select {
			case said := <-ready:
				return said
			case <-ctx.Done():
				t.FailNow()
				return ""
			}
		}
		invite := start(func() error {
			return home.Run(ctx, home.Config{Data: t.TempDir(), Network: hosts.Host("home"), Random: newSeeded(1),
				Ready: func(_ string, invite func(protocol.Name, protocol.Role) (protocol.Invite, error)) {
					ready <- must(invite("camp", protocol.RoleSite)).String()
				}})
		})
		f.site = start(func() error {
			return agent.Run(ctx, agent.Config{State: t.TempDir(), Join: invite, Folder: f.folder,
				Network: f.uplink, Events: f.events, Random: newSeeded(2), Ready: func(_, site string) { ready <- site }})
		})
		test(f)
	})
}

func (f *virtualField) write(path string, data []byte) {
	writeTree(f.t, f.folder, tree{path: data})
	f.events <- path
}

// expect lets time pass, and then reads a path. No data means that it has yet to arrive.
func (f *virtualField) expect(after time.Duration, path string, data []byte, freshness string) {
	f.t.Helper()
	time.Sleep(after)
	response := must(f.reader.Get(f.site + path))
	defer response.Body.Close()
	body, got := must(io.ReadAll(response.Body)), response.Header.Get("Fieldcast-Freshness")
	if got != freshness || data == nil && response.StatusCode != http.StatusServiceUnavailable || data != nil && !bytes.Equal(body, data) {
		f.t.Fatalf("%s: %s, %d bytes, %q; want %d bytes, %q", path, response.Status, len(body), got, len(data), freshness)
	}
}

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
				f.expect(30*time.Second, "film.bin", nil, "")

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
