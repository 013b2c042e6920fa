package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/home-server/home"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// noisyText shrinks by a quarter when it is compressed.
func noisyText(seed string, size int) []byte {
	return []byte(base64.StdEncoding.EncodeToString(noise(seed, size*3/4)))
}

func pieceFiles(data string) []string {
	return must(filepath.Glob(filepath.Join(data, "pieces", "*", "*", "*")))
}

// rotAt changes the six bytes of a file from an offset on, in each piece that holds them.
func (f *virtualField) rotAt(data []byte, offset int) {
	f.t.Helper()
	sought := data[offset : offset+16]
	var found bool
	for _, name := range pieceFiles(f.data) {
		piece := must(os.ReadFile(name))
		if at := bytes.Index(piece, sought); at >= 0 {
			copy(piece[at:], "rotten")
			must(0, os.WriteFile(name, piece, 0o600))
			found = true
		}
	}
	if !found {
		f.t.Fatalf("no piece holds offset %d", offset)
	}
}

func completed(r rig.Response) bool { return r.Status/100 == 2 && r.Err == nil }

func TestAReadNeverCompletesWithDamageAndHasItSentAgain(t *testing.T) {
	picture := fromAPhone("damaged")
	for name, c := range map[string]struct {
		path, query string
		data        []byte
		header      []string
	}{
		"whole":         {path: "a.bin", data: noise("a", 6_000_000)},
		"range":         {path: "a.bin", data: noise("a", 6_000_000), header: []string{"Range", "bytes=4000000-5000000"}},
		"two ranges":    {path: "a.bin", data: noise("a", 600_000), header: []string{"Range", "bytes=0-9,449000-451000"}},
		"small":         {path: "a.bin", data: noise("a", 6000)},
		"gzip":          {path: "a.txt", data: noisyText("a", 600_000), header: []string{"Accept-Encoding", "gzip"}},
		"streamed gzip": {path: "a.txt", data: noisyText("a", 9_000_000), header: []string{"Accept-Encoding", "gzip"}},
		"thumbnail":     {path: "a.jpg", query: "?thumbnail=1", data: picture},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(f *virtualField) {
				f.write(c.path, c.data)
				time.Sleep(10 * time.Second)
				f.rotAt(c.data, len(c.data)*3/4)
				if r := f.get(c.path+c.query, c.header...); completed(r) {
					f.t.Fatalf("a damaged file was served: %d, %d bytes", r.Status, len(r.Body))
				}
				time.Sleep(30 * time.Second)
				if r := f.get(c.path+c.query, c.header...); !completed(r) {
					f.t.Fatalf("it has not been sent again: %d, %v", r.Status, r.Err)
				}
				if r := f.get(c.path); c.query == "" && !bytes.Equal(r.Body, c.data) {
					f.t.Errorf("the mended file is wrong: %d, %d bytes", r.Status, len(r.Body))
				}
			})
		})
	}
}

func TestADamagedReadmeIsNotRendered(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		readme := []byte("The water of the north well is not safe to drink.")
		f.write("README.md", readme)
		time.Sleep(10 * time.Second)
		f.rotAt(readme, 31)
		if page := f.get("").Body; bytes.Contains(page, []byte("rotten")) {
			f.t.Errorf("the front page shows damage:\n%s", page)
		}
		time.Sleep(30 * time.Second)
		if page := f.get("").Body; !bytes.Contains(page, readme) {
			f.t.Errorf("the README has not been sent again:\n%s", page)
		}
	})
}

func TestTheScrubMendsWhatNobodyReads(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		m := f.mirror("shelter")
		data := noise("a", 600_000)
		f.write("a.bin", data)
		time.Sleep(10 * time.Second)
		// The mirror is mended from home, and home from whoever has the file.
		for _, server := range []*virtualField{&m.virtualField, f} {
			server.rotAt(data, 300_000)
			time.Sleep(13 * time.Minute)
			server.expect(0, "a.bin", data, "current")
		}
		if damaged := m.metric("damaged_pieces_total"); damaged == 0 {
			f.t.Error("the mirror has counted no damage")
		}
	})
}

func TestTheScrubIsSlowAndGoesOnAfterARestart(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		const files, size = 200, 1000
		m := f.mirror("shelter")
		started := time.Now()
		for i := range files {
			f.write(fmt.Sprint(i), noise(fmt.Sprint(i), size))
		}
		// It begins after a minute, and reads 100 small pieces a second.
		time.Sleep(time.Until(started.Add(61 * time.Second)))
		before := m.metric("scrubbed_bytes_total")
		if before < 50*size || before > 150*size {
			f.t.Fatalf("%d bytes were read in a second", before)
		}
		m.stop()
		m = f.mirror("again", func(c *home.Config) { c.Data, c.Join = m.data, "" })
		time.Sleep(2 * time.Minute)
		after := m.metric("scrubbed_bytes_total")
		if finished := m.metric("scrub_finished_timestamp_seconds"); finished == 0 || before+after < files*size || before+after > (files+5)*size {
			f.t.Errorf("of %d bytes it read %d, and %d after the restart; it finished at %d", files*size, before, after, finished)
		}
	})
}

// failingDisk fails in one of two ways while it is told to.
type failingDisk struct {
	disk.OS
	outOfDescriptors, disconnected atomic.Bool
}

type disconnectedFile struct{ io.ReadSeekCloser }

func (disconnectedFile) Read([]byte) (int, error) { return 0, syscall.EIO }

func (d *failingDisk) Open(name string) (io.ReadSeekCloser, error) {
	if d.outOfDescriptors.Load() {
		return nil, syscall.EMFILE
	}
	file, err := d.OS.Open(name)
	if err == nil && d.disconnected.Load() {
		return disconnectedFile{file}, nil
	}
	return file, err
}

func TestStorageThatFailsAsAWholeLosesNothing(t *testing.T) {
	for name, fail := range map[string]func(d *failingDisk, pieces string) (mend func()){
		"out of descriptors": func(d *failingDisk, _ string) func() {
			d.outOfDescriptors.Store(true)
			return func() { d.outOfDescriptors.Store(false) }
		},
		"disconnected": func(d *failingDisk, _ string) func() {
			d.disconnected.Store(true)
			return func() { d.disconnected.Store(false) }
		},
		"unmounted": func(_ *failingDisk, pieces string) func() {
			must(0, os.Rename(pieces, pieces+".away"))
			must(0, os.Mkdir(pieces, 0o700))
			return func() {
				must(0, os.RemoveAll(pieces))
				must(0, os.Rename(pieces+".away", pieces))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(f *virtualField) {
				storage := &failingDisk{}
				m := f.mirror("shelter", func(c *home.Config) { c.Storage = storage })
				data := noise("a", 600_000)
				f.write("a.bin", data)
				time.Sleep(10 * time.Second)
				// Nobody is left who could send the file again.
				f.stopAgent()
				f.hosts.Host("home").Cut()
				mend := fail(storage, filepath.Join(m.data, "pieces"))
				if r := m.get("a.bin"); r.Status < http.StatusInternalServerError {
					f.t.Errorf("an unreadable file answers with %d", r.Status)
				}
				time.Sleep(2 * time.Minute)
				mend()
				m.expect(0, "a.bin", data, "unconfirmed")
				if m.metric("unreadable_pieces_total") == 0 || m.metric("damaged_pieces_total") != 0 {
					f.t.Error("the fault was not counted as one of the storage")
				}
			})
		})
	}
}

func TestAPieceThatIsRemovedIsSentAgain(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		data := noise("a", 600_000)
		f.write("a.bin", data)
		time.Sleep(10 * time.Second)
		for _, name := range pieceFiles(f.data) {
			must(0, os.Remove(name))
		}
		if r := f.get("a.bin"); r.Status != http.StatusServiceUnavailable {
			f.t.Errorf("a lost file answers with %d", r.Status)
		}
		f.expect(30*time.Second, "a.bin", data, "current")
	})
}

func TestDamageThatADeliveryToAMirrorMeetsIsSentAgain(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		data := noise("a", 600_000)
		f.write("a.bin", data)
		time.Sleep(10 * time.Second)
		f.rotAt(data, 300_000)
		m := f.mirror("shelter")
		m.expect(45*time.Second, "a.bin", data, "current")
		f.expect(0, "a.bin", data, "current")
	})
}

func TestDamageIsNotPassedOnAsAFileArrives(t *testing.T) {
	t.Parallel()
	site := audience{t, rig.StartHome(t)}
	agent := rawJoin(t, site.home, "camp")
	data := noise("a", 300_000)
	v := agent.announce("a.bin", data)
	agent.ask(rawStart(v), protocol.VerdictGo)
	agent.expectPost(http.StatusNoContent, v, rawPiece(v, data, 0, 200_000))
	rotten := bytes.Clone(data[:200_000])
	copy(rotten[100_000:], "rotten")
	piecesOf(t, site.home)[0].replace(rotten)
	if r := site.get("a.bin"); completed(r) || bytes.Contains(r.Body, []byte("rotten")) {
		t.Errorf("damage was passed on: %d, %d bytes, %v", r.Status, len(r.Body), r.Err)
	}
}

func TestAPopularFileIsServedRightFromMemory(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		data := noise("a", 1_000_000)
		f.write("a.bin", data)
		f.await(time.Minute, "a.bin", data)
		for range 20 {
			f.expect(time.Second, "a.bin", data, "current")
		}
		f.rotAt(data, 500_000)
		r := f.get("a.bin", "Range", "bytes=400000-")
		if !bytes.Equal(r.Body, data[400_000:]) || !strings.HasSuffix(r.Header.Get("Cache-Status"), "memory") {
			f.t.Errorf("got %d bytes, %v, %v", len(r.Body), r.Header, r.Err)
		}
	})
}

func TestDamageThatFetchMeetsIsSentAgain(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"a.bin": noise("a", 300_000)}
	f.seed(files)
	for _, p := range piecesOf(t, f.home) {
		if p.size > 1000 { // A bucket also holds its mark.
			p.replace(noise("rot", int(p.size)))
		}
	}
	f.home.Restart() // A node has sound copies until then.
	elsewhere := t.TempDir()
	fetch := f.agent.Start("fetch", elsewhere)
	rig.Eventually(t, "fetch has led home to the damage", func() bool { return strings.Contains(f.home.Stderr(), "a piece is damaged") })
	fetch.Stop()
	if _, err := os.Stat(filepath.Join(elsewhere, "a.bin")); err == nil {
		t.Error("fetch has written a damaged file")
	}
	f.agent.Publish(f.folder)
	f.await(files)
}
