package pairing

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/fieldcast/fieldcast/protocol"
)

// rulingsFile keeps home's signed revocations and takedowns beside the content, so that they
// outlast a lost catalog.
const rulingsFile = "RULINGS"

// saveRulings rewrites the file if the rulings have changed. A mirror gets its own from its peers.
func (p *Pair) saveRulings() error {
	if p.catalog.IsMirror() {
		return nil
	}
	rulings := p.catalog.Rulings.All()
	slices.SortFunc(rulings, func(a, b protocol.Ruling) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name))
	})
	if slices.Equal(rulings, p.rulings) {
		return nil
	}
	data, err := json.Marshal(rulings)
	if err != nil {
		return err
	}
	if err := p.store.WriteFile(rulingsFile, data); err != nil {
		return err
	}
	p.rulings = rulings
	return nil
}

func (p *Pair) loadRulings() (rulings []protocol.Ruling, err error) {
	data, err := p.store.ReadFile(rulingsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &rulings); err != nil {
		return nil, fmt.Errorf("the file %s in %s is damaged (%w): remove it, and then repeat the revocations and takedowns", rulingsFile, p.store, err)
	}
	return rulings, nil
}

// recoverRulings has the catalog take those that it lacks, of the later ones and of the file, and returns them.
func (p *Pair) recoverRulings(later []protocol.Ruling) (recovered []protocol.Ruling, err error) {
	kept, err := p.loadRulings()
	if err != nil {
		return nil, err
	}
	for page := range slices.Chunk(slices.Concat(later, kept), protocol.MaxEntries) {
		news, err := p.catalog.Adopt(page)
		if err != nil {
			return nil, err
		}
		recovered = append(recovered, news...)
	}
	return recovered, nil
}
