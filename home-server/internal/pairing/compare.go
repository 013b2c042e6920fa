package pairing

import (
	"errors"
	"io/fs"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// enoughPresent is how many pieces must be found before the rest are taken to be there too.
	enoughPresent = 32
	// fewestLost is the least number of missing pieces that casts doubt on a store that has its mark.
	fewestLost = 8
)

// errEnough ends a walk early.
var errEnough = errors.New("enough was seen")

// Used reports whether a store has ever held a home's content.
func Used(store Store) (bool, error) {
	if found, err := readRecord(store); found != nil || err != nil {
		return found != nil, err
	}
	err := store.Walk(func(blob.Name) error { return errEnough })
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

// MostlyLost returns a *Doubt if so many of a marked store's pieces are missing or damaged that
// it looks like a copy that has yet to finish.
func MostlyLost(store Store, lost, all int64) error {
	if lost < fewestLost {
		return nil
	}
	return mostlyLost(store, lost, all)
}

func mostlyLost(store Store, lost, all int64) error {
	if 2*lost <= all {
		return nil
	}
	return doubt(store, MissingContent, "%d of %d pieces are missing or damaged in %s", lost, all, store)
}

// checkPresent fails if the store lacks most of the pieces that the catalog names.
func (p *Pair) checkPresent() error {
	var present, missing int64
	err := p.catalog.EachPiece(func(piece blob.Name, _ int64) error {
		_, err := p.store.Written(piece)
		if errors.Is(err, fs.ErrNotExist) {
			// A running server may just have freed it.
			used, err := p.catalog.Uses(piece)
			if used {
				missing++
			}
			return err
		}
		present++
		if err == nil && present >= enoughPresent && present > missing {
			return errEnough
		}
		return err
	})
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err != nil:
		return err
	case p.marked.Load():
		return MostlyLost(p.store, missing, present+missing)
	}
	return mostlyLost(p.store, missing, present+missing)
}

// checkUnknown fails if a store without a mark holds a piece that the catalog cannot account for.
//
// A crash leaves pieces that the catalog does not name. Their upload is then still unfinished, or
// was finished later. An older catalog can look the same, so such pieces are spared.
func (p *Pair) checkUnknown() error {
	activities := map[protocol.Site]catalog.Activity{}
	return p.store.Walk(func(piece blob.Name) error {
		known, err := p.catalog.Knows(piece)
		if known || err != nil {
			return err
		}
		p.spare = true
		activity, asked := activities[piece.Site]
		if !asked {
			if activity, err = p.catalog.Activity(piece.Site); err != nil {
				return err
			}
			activities[piece.Site] = activity
		}
		if activity.Unfinished {
			return nil
		}
		written, err := p.store.Written(piece)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || written.Unix() < activity.Switched {
			return err
		}
		return doubt(p.store, OlderCatalog, "the catalog is older than the content of the site %s in %s, or is another home's", piece.Site, p.store)
	})
}
