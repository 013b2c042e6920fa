package mesh

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// Two servers find where they differ by splitting ranges of keys: first among the sites, and
// then among the paths of each site that differs. So the cost follows the difference.
const (
	parts, partBits = 16, 4
	// A range of up to listed items is named in full. None is split below lastBits.
	listed, lastBits = 32, 60
)

// item is a site, a path or a path's withdrawal. Its sum stands for all that a peer may know of it.
type item struct {
	key, sum uint64
	name     string
}

func hashOf(data []byte) uint64 {
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

func wire(n uint64) (h protocol.Hash) {
	binary.BigEndian.PutUint64(h[:], n)
	return h
}

func number(h protocol.Hash) uint64 { return binary.BigEndian.Uint64(h[:]) }

func total(items []item) (sum uint64) {
	for _, i := range items {
		sum += i.sum
	}
	return sum
}

// within returns those of some sorted items whose keys begin with a prefix.
func within(items []item, prefix uint64, bits int) []item {
	shift := 64 - bits
	from := sort.Search(len(items), func(i int) bool { return items[i].key>>shift >= prefix>>shift })
	return items[from:sort.Search(len(items), func(i int) bool { return items[i].key>>shift > prefix>>shift })]
}

// comparison is what a link keeps between the steps.
type comparison struct {
	comparing sync.Mutex
	// views are the items as they stood at each first step. What changes later is offered anyway.
	views map[protocol.Site][]item
	used  time.Time
	// heard and said are whether the present turn has had any steps.
	heard, said bool
}

func (l *link) view(site protocol.Site, anew bool) (items []item, err error) {
	items, known := l.views[site]
	if l.used = time.Now(); known && !anew {
		return items, nil
	}
	if site == "" {
		items, err = l.sites()
	} else {
		items, err = l.paths(scope{site, l.trusted})
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Compare(a.key, b.key) })
	if l.views == nil {
		l.views = map[protocol.Site][]item{}
	}
	l.views[site] = items
	return items, err
}

// dropViews frees those of a comparison that has long been silent.
func (l *link) dropViews() {
	if l.comparing.TryLock() {
		defer l.comparing.Unlock()
		if time.Since(l.used) > reviewEvery {
			l.views = nil
		}
	}
}

// open has the side that dialled begin the first comparison.
func (l *link) open() error {
	if !l.dialled() {
		return nil
	}
	l.comparing.Lock()
	defer l.comparing.Unlock()
	err := l.begin("")
	l.said = false
	l.send(&protocol.Summary{Turn: true})
	return err
}

// begin takes the first step on a site, or for "" on all.
func (l *link) begin(site protocol.Site) error {
	items, err := l.view(site, true)
	if err == nil {
		l.describe(&protocol.Summary{Site: site}, items)
	}
	return err
}

func (l *link) describe(step *protocol.Summary, items []item) {
	if len(items) <= listed || step.Bits == lastBits {
		for _, i := range items {
			step.Items = append(step.Items, protocol.Item{Key: wire(i.key), Sum: wire(i.sum)})
		}
	} else {
		for part := range uint64(parts) {
			step.Sums = append(step.Sums, wire(total(within(items, step.Prefix|part<<(lastBits-step.Bits), step.Bits+partBits))))
		}
	}
	l.said = true
	l.send(step)
}

func (l *link) compare(m *protocol.Summary) error {
	l.comparing.Lock()
	defer l.comparing.Unlock()
	switch {
	case m.Turn:
		if l.heard {
			l.send(m)
		}
		if !l.heard || !l.said {
			l.wasCompared()
		}
		l.heard, l.said = false, false
		return nil
	case m.Bits < 0 || m.Bits > lastBits || m.Bits%partBits != 0 || m.Prefix<<m.Bits != 0 || m.Sums != nil && (len(m.Sums) != parts || m.Bits == lastBits):
		return protocol.Errorf(protocol.CodeBadMessage, "a SUMMARY names no range of keys")
	case m.Site != "" && !l.shares(m.Site):
		return errNotShared(m.Site)
	}
	l.heard = true
	items, err := l.view(m.Site, m.Bits == 0 && m.Wanted == nil)
	if err != nil {
		return err
	}
	items = within(items, m.Prefix, m.Bits)
	for part, sum := range m.Sums {
		step := &protocol.Summary{Site: m.Site, Prefix: m.Prefix | uint64(part)<<(lastBits-m.Bits), Bits: m.Bits + partBits}
		if own := within(items, step.Prefix, step.Bits); total(own) != number(sum) {
			l.describe(step, own)
		}
	}
	if m.Sums != nil {
		return nil
	}
	return l.settle(m, items)
}

// settle deals with a range that the peer has named in full, or with its answer to that.
func (l *link) settle(m *protocol.Summary, items []item) error {
	theirs := map[protocol.Hash]protocol.Hash{}
	for _, i := range m.Items {
		theirs[i.Key] = i.Sum
	}
	var paths []protocol.Path
	for _, i := range items {
		key := wire(i.key)
		differs := theirs[key] != wire(i.sum)
		if m.Wanted != nil {
			differs = slices.Contains(m.Wanted[:min(len(m.Wanted), listed)], key)
		}
		// Comparing a site tells both sides what to offer.
		if !differs || m.Site == "" {
			delete(theirs, key)
		}
		if differs && m.Site != "" {
			paths = append(paths, protocol.Path(i.name))
		} else if differs {
			if err := l.begin(protocol.Site(i.name)); err != nil {
				return err
			}
		}
	}
	if len(theirs) > 0 && m.Wanted == nil {
		l.said = true
		l.send(&protocol.Summary{Site: m.Site, Prefix: m.Prefix, Bits: m.Bits, Wanted: slices.Collect(maps.Keys(theirs))})
	}
	l.offerAgain(m.Site, paths)
	return nil
}

func errNotShared(site protocol.Site) error {
	return protocol.Errorf(protocol.CodeForbidden, "the site %s is not carried by both sides of this link", site)
}
