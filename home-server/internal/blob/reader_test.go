package blob_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// meteredDisk counts the bytes that are read, and fails to open files while refusal is set.
type meteredDisk struct {
	disk.OS
	read    int
	refusal error
}

type meteredFile struct {
	io.ReadSeekCloser
	disk *meteredDisk
}

func (d *meteredDisk) Open(name string) (io.ReadSeekCloser, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	file, err := d.OS.Open(name)
	return meteredFile{file, d}, err
}

func (f meteredFile) Read(p []byte) (int, error) {
	n, err := f.ReadSeekCloser.Read(p)
	f.disk.read += n
	return n, err
}

// storedFile is a file in three pieces, each of which has some bytes of no use before and after its extent.
type storedFile struct {
	data     []byte
	dir      string
	disk     *meteredDisk
	store    *blob.Store
	extents  []blob.Extent
	suspects []blob.Name
}

func storeFile(t *testing.T) *storedFile {
	const margin = 1234
	f := &storedFile{data: make([]byte, 1_500_000), dir: t.TempDir(), disk: &meteredDisk{}}
	must(rand.NewChaCha8([32]byte{1}).Read(f.data))
	f.restart()
	for _, r := range []protocol.Range{{Length: 1_000_000}, {Start: 1_000_000, Length: 7}, {Start: 1_000_007, Length: 499_993}} {
		piece := slices.Concat(make([]byte, margin), f.data[r.Start:r.End()], make([]byte, margin))
		staged := must(f.store.Stage(bytes.NewReader(piece), int64(len(piece))))
		must(0, f.store.Commit("camp", []*blob.Staged{staged}, func(int) error { return nil }))
		f.extents = append(f.extents, blob.Extent{Range: r, Piece: staged.Digest, PieceStart: margin})
	}
	return f
}

// restart forgets all that is in memory.
func (f *storedFile) restart() {
	f.store = must(blob.Open(f.disk, f.dir))
	f.store.Watch(func(piece blob.Name) { f.suspects = append(f.suspects, piece) })
}

func (f *storedFile) piece(i int) blob.Name {
	return blob.Name{Site: "camp", Digest: f.extents[i].Piece}
}

func (f *storedFile) reader() *blob.Reader {
	return f.store.Reader("camp", blob.Layout{Size: int64(len(f.data)), From: func(int64) ([]blob.Extent, error) { return f.extents, nil }})
}

// ways are the two that a range can be read in.
var ways = map[string]func(w io.Writer, r *blob.Reader, length int64) (int64, error){
	"Read":  func(w io.Writer, r *blob.Reader, length int64) (int64, error) { return io.CopyN(w, r, length) },
	"CopyN": func(w io.Writer, r *blob.Reader, length int64) (int64, error) { return r.CopyN(w, length) },
}

func (f *storedFile) read(way string, start, length int64) ([]byte, error) {
	reader := f.reader()
	defer reader.Close()
	must(reader.Seek(start, io.SeekStart))
	var got bytes.Buffer
	_, err := ways[way](&got, reader, length)
	return got.Bytes(), err
}

func TestAnyRangeIsReadRight(t *testing.T) {
	f := storeFile(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		start := random.Int64N(int64(len(f.data)))
		length := 1 + random.Int64N(min(int64(len(f.data))-start, 2<<random.IntN(21)))
		for way := range ways {
			if got, err := f.read(way, start, length); err != nil || !bytes.Equal(got, f.data[start:start+length]) {
				t.Fatalf("%s of %d bytes from %d: %d bytes, %v", way, length, start, len(got), err)
			}
		}
	}
}

func TestNoDamagedByteIsReturned(t *testing.T) {
	damages := map[string]func(name string){
		"altered": func(name string) {
			data := must(os.ReadFile(name))
			data[400_000] ^= 1
			must(0, os.WriteFile(name, data, 0o600))
		},
		"cut short": func(name string) { must(0, os.Truncate(name, 400_000)) },
		"removed":   func(name string) { must(0, os.Remove(name)) },
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			f := storeFile(t)
			damage(f.store.Path(f.piece(2)))
			// The first round goes by the checksums that writing has left, and the second by the digest.
			for range 2 {
				for way := range ways {
					f.suspects = nil
					got, err := f.read(way, 0, int64(len(f.data)))
					if !errors.Is(err, blob.ErrDamaged) || !bytes.HasPrefix(f.data, got) || !slices.Equal(f.suspects, []blob.Name{f.piece(2)}) {
						t.Errorf("%s gave %d bytes and %v, and suspects %v", way, len(got), err, f.suspects)
					}
				}
				f.restart()
			}
		})
	}
}

func TestASmallRangeDoesNotCostAWholePieceEachTime(t *testing.T) {
	f := storeFile(t)
	f.restart()
	must(f.read("CopyN", 0, 1))
	f.disk.read = 0
	must(f.read("CopyN", 700_000, 100))
	if f.disk.read > 64<<10 {
		t.Errorf("100 bytes took %d from the disk", f.disk.read)
	}
}

func TestOnlyAFaultOfThePieceCountsAsDamage(t *testing.T) {
	f := storeFile(t)
	f.disk.refusal = syscall.EMFILE
	if _, err := f.read("Read", 0, 1); !errors.Is(err, syscall.EMFILE) || errors.Is(err, blob.ErrDamaged) || len(f.suspects) > 0 {
		t.Errorf("a lack of descriptors gave %v, and suspects %v", err, f.suspects)
	}
	f.disk.refusal = nil
	must(0, os.RemoveAll(filepath.Join(f.dir, "pieces")))
	if _, err := f.store.Read(f.piece(0)); err == nil || errors.Is(err, blob.ErrRemoved) || errors.Is(err, blob.ErrAltered) {
		t.Errorf("a missing directory gave %v", err)
	}
}

// bucket is a remote that reads another store.
type bucket struct{ *blob.Store }

func (bucket) Put(blob.Name, io.ReadSeeker, int64) (string, error) {
	return "", errors.ErrUnsupported
}

func TestADamagedCopyInACacheIsFetchedAgain(t *testing.T) {
	f := storeFile(t)
	f.store = must(blob.Cache(disk.OS{}, t.TempDir(), bucket{f.store}, 1e9))
	f.store.Watch(func(piece blob.Name) { t.Errorf("%v is suspected, although the remote has it whole", piece) })
	must(f.read("CopyN", 0, int64(len(f.data))))
	must(0, os.WriteFile(f.store.Path(f.piece(0)), make([]byte, 1_100_000), 0o600))
	if got, err := f.read("CopyN", 0, int64(len(f.data))); err != nil || !bytes.Equal(got, f.data) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}
