// Package pairing decides whether a catalog belongs to the content that lies beside it. Nothing is
// served, collected or forgotten unless it does.
//
// A server records a mark in its catalog, and then copies it to the content's store. So whenever it
// crashes, the catalog has reached the store's mark, and an older copy or another catalog has not.
// A store without a mark is compared with the catalog piece by piece.
package pairing

import (
	"encoding/json"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// Spared is how long pieces stay that a catalog did not name when it was paired with them.
// Meanwhile a better catalog may turn up.
const Spared = 30 * 24 * time.Hour

// markFile is the name of the record in a store.
const markFile = "MARK"

// IsOwnFile reports whether this package keeps a file of that name in a store.
func IsOwnFile(name string) bool { return name == markFile || name == rulingsFile }

// Store is where the content lies: a directory or a bucket.
type Store interface {
	// ReadFile and WriteFile keep small files beside the pieces. A file is replaced whole or not
	// at all. For a missing one the error matches fs.ErrNotExist.
	ReadFile(name string) ([]byte, error)
	WriteFile(name string, data []byte) error
	// Walk visits every piece.
	Walk(visit func(blob.Name) error) error
	// Written returns a time no later than that at which a piece was stored. For a missing piece
	// the error matches fs.ErrNotExist.
	Written(piece blob.Name) (time.Time, error)
	// Remedy tells the operator what to do about a problem.
	Remedy(problem Problem) string
	// String names the store to the operator.
	String() string
}

// record is the content of markFile.
type record struct {
	Home protocol.Key `json:"home"`
	catalog.Mark
}

// readRecord returns nil for a store that has none. A record that cannot be parsed counts as none.
func readRecord(store Store) (*record, error) {
	data, err := store.ReadFile(markFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var found record
	parsed := json.Unmarshal(data, &found) == nil && found.Run != ""
	if !parsed {
		return nil, nil
	}
	return &found, nil
}

// Pair is a catalog and the store that belongs to it.
type Pair struct {
	catalog *catalog.Catalog
	store   Store
	// marked says that the store has had a mark, so that the lack of one is a loss.
	marked atomic.Bool

	// The rest belongs to the goroutine that calls Mark.
	// spare says that the store may hold pieces that the catalog does not name.
	spare bool
	// changes is the catalog's count at the last mark, and rulings what was last written to rulingsFile.
	changes int64
	rulings []protocol.Ruling
}

// Verify fails with a *Doubt unless the catalog belongs to the store. It changes neither. From then
// on the catalog asks the pair before anything is removed or forgotten.
func Verify(cat *catalog.Catalog, store Store) (*Pair, error) {
	p := &Pair{catalog: cat, store: store, changes: -1}
	if err := p.checkMark(); err != nil {
		return nil, err
	}
	if !p.marked.Load() {
		if err := p.checkUnknown(); err != nil {
			return nil, err
		}
	}
	if err := p.checkPresent(); err != nil {
		return nil, err
	}
	cat.Marked = p.checkMark
	cat.Paired = func() error {
		if err := p.checkMark(); err != nil {
			return err
		}
		return p.checkPresent()
	}
	return p, nil
}

// Adopt pairs a catalog with a store on the operator's word, unless the store is another home's.
// The catalog takes over the revocations and takedowns that the store has kept, and the
// later ones that are given. Adopt returns those that it lacked.
func Adopt(cat *catalog.Catalog, store Store, later []protocol.Ruling) ([]protocol.Ruling, error) {
	if err := CheckOwner(cat, store); err != nil {
		return nil, err
	}
	p := &Pair{catalog: cat, store: store, spare: true}
	recovered, err := p.recoverRulings(later)
	if err != nil {
		return nil, err
	}
	return recovered, p.writeMark()
}

// CheckOwner fails if a store has the mark of another home than the catalog's.
func CheckOwner(cat *catalog.Catalog, store Store) error {
	err := (&Pair{catalog: cat, store: store}).checkMark()
	if ProblemOf(err) == OlderCatalog {
		return nil
	}
	return err
}

func (p *Pair) checkMark() error {
	// A mark that is written meanwhile must not be missed in the store.
	hadMark := p.marked.Load()
	found, err := readRecord(p.store)
	if err != nil {
		return err
	}
	if found == nil && hadMark {
		return doubt(p.store, MissingContent, "the content in %s has gone", p.store)
	}
	if found == nil {
		return nil
	}
	reached, err := p.catalog.Reached(found.Mark)
	switch {
	case err != nil:
		return err
	case found.Home != p.catalog.Home:
		return doubt(p.store, ForeignCatalog, "the catalog is another home's than the content in %s", p.store)
	case !reached:
		return doubt(p.store, OlderCatalog, "the catalog is older than the content in %s", p.store)
	}
	p.marked.Store(true)
	return nil
}

// Mark renews the store's mark, if the catalog has changed since the last one.
func (p *Pair) Mark() error {
	if p.catalog.Changes() == p.changes {
		return nil
	}
	return p.Renew()
}

// Renew verifies the store's mark, and replaces it.
func (p *Pair) Renew() error {
	if err := p.checkMark(); err != nil {
		return err
	}
	return p.writeMark()
}

func (p *Pair) writeMark() error {
	changes := p.catalog.Changes()
	var spareUntil time.Time
	if p.spare {
		spareUntil = time.Now().Add(Spared)
	}
	mark, err := p.catalog.NewMark(spareUntil)
	if err != nil {
		return err
	}
	p.spare = false
	data, err := json.Marshal(record{Home: p.catalog.Home, Mark: mark})
	if err != nil {
		return err
	}
	if err := p.store.WriteFile(markFile, data); err != nil {
		return err
	}
	p.marked.Store(true)
	if err := p.saveRulings(); err != nil {
		return err
	}
	p.changes = changes
	return nil
}
