package collector

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testHome struct {
	Collector
	store pairing.Directory
}

func newTestHome(t *testing.T) testHome {
	dir := t.TempDir()
	cat := must(catalog.Open(dir, rand.Reader))
	t.Cleanup(func() { _ = cat.Close() })
	return testHome{
		Collector: Collector{Catalog: cat, Blobs: must(blob.Open(disk.OS{}, dir)), Dir: dir, Log: slog.New(slog.DiscardHandler)},
		store:     pairing.Directory{Storage: disk.OS{}, Data: dir},
	}
}

// crashDuringUpload announces a file, and stores its piece without recording it.
func (h testHome) crashDuringUpload() blob.Name {
	data := []byte("a file")
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	invite := must(h.Catalog.Invite("camp", protocol.RoleSite, false, nil, time.Hour))
	grant := must(h.Catalog.Redeem(invite.Secret[:], protocol.RoleSite, protocol.KeyOf(private)))
	announce := &protocol.Announce{Entries: []protocol.Entry{{Path: "a", Version: protocol.Version{Epoch: grant.Epoch, Counter: 1},
		Size: int64(len(data)), Digest: sha256.Sum256(data)}}}
	announce.Sign("camp", private)
	must(h.Catalog.Announce(grant, announce))
	staged := must(h.Blobs.Stage(bytes.NewReader(data), int64(len(data))))
	must(0, h.Blobs.Commit("camp", []*blob.Staged{staged}, func(int) error { return nil }))
	return blob.Name{Site: "camp", Digest: staged.Digest}
}

func (h testHome) has(piece blob.Name) bool {
	_, err := h.store.Written(piece)
	return !errors.Is(err, fs.ErrNotExist)
}

func TestWhatACrashLeavesInAMarkedStoreIsCollected(t *testing.T) {
	h := newTestHome(t)
	must(0, must(pairing.Verify(h.Catalog, h.store)).Mark())
	piece := h.crashDuringUpload()
	// This crash comes between the catalog's mark and the store's.
	must(h.Catalog.NewMark(time.Time{}))
	must(pairing.Verify(h.Catalog, h.store))
	if err := h.orphans(t.Context()); err != nil || h.has(piece) {
		t.Errorf("the piece is still there: %v", err)
	}
}

func TestWhatACrashLeavesInAnUnmarkedStoreIsSparedAndNoCauseForDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newTestHome(t)
		piece := h.crashDuringUpload()
		pair := must(pairing.Verify(h.Catalog, h.store))
		must(0, h.orphans(t.Context()))
		must(0, pair.Mark())
		time.Sleep(pairing.Spared - time.Hour)
		must(0, h.orphans(t.Context()))
		if !h.has(piece) {
			t.Fatal("the piece was not spared")
		}
		time.Sleep(2 * time.Hour)
		must(0, h.orphans(t.Context()))
		if h.has(piece) {
			t.Error("the piece is spared for ever")
		}
	})
}

func TestNothingIsRemovedFromAStoreThatHasBecomeAnothers(t *testing.T) {
	h, other := newTestHome(t), newTestHome(t)
	must(0, must(pairing.Verify(h.Catalog, h.store)).Mark())
	must(0, must(pairing.Verify(other.Catalog, other.store)).Mark())
	piece := other.crashDuringUpload()
	must(0, os.RemoveAll(filepath.Join(h.Dir, "pieces")))
	must(0, os.Rename(filepath.Join(other.Dir, "pieces"), filepath.Join(h.Dir, "pieces")))
	if err := h.orphans(t.Context()); pairing.ProblemOf(err) != pairing.ForeignCatalog || !h.has(piece) {
		t.Errorf("the collector has run: %v", err)
	}
}
