package sim

import (
	"bytes"
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fieldcast/fieldcast/protocol"
)

// oracle knows all that each path has ever held, and judges what is read and acknowledged.
type oracle struct {
	t *testing.T

	mu sync.Mutex
	// past has the digests of a path in order. The zero digest is its absence.
	past map[string][]protocol.Digest
	// floor is the earliest of them that home may still show.
	floor     map[string]int
	announced map[protocol.Version]protocol.Entry
	changes   map[protocol.Path]int
	// withheld has the paths that the agent has called private, and knownSecrets the contents, since it last lost its state.
	withheld     map[string]bool
	knownSecrets map[protocol.Digest]bool
	// mismatches counts home's refusals of wrong bytes.
	mismatches int
	reads      int
}

func newOracle(t *testing.T) *oracle {
	return &oracle{t: t, past: map[string][]protocol.Digest{}, floor: map[string]int{}, withheld: map[string]bool{}, knownSecrets: map[protocol.Digest]bool{},
		announced: map[protocol.Version]protocol.Entry{}, changes: map[protocol.Path]int{}}
}

const rules = `private = ["notes/", "cases.db"]` + "\n" + `ignore = ["drafts/"]`

// private reports whether the rules keep a path from readers.
func private(path string) bool {
	return strings.HasPrefix(path, "notes/") || strings.HasPrefix(path, "drafts/") || strings.HasPrefix(path, "cases.db")
}

// secretMark stands throughout all that is written to a private path, and nowhere else.
var secretMark = []byte("<SECRET>")

func isSecret(data []byte) bool { return bytes.Contains(data, secretMark) }

func (o *oracle) history(path string) []protocol.Digest {
	if o.past[path] == nil {
		o.past[path] = []protocol.Digest{{}}
	}
	return o.past[path]
}

// holds records what a path is about to hold; nil is nothing.
func (o *oracle) holds(path string, data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var digest protocol.Digest
	if data != nil {
		digest = sha256.Sum256(data)
	}
	if !private(path) {
		o.past[path] = append(o.history(path), digest)
	}
}

// reading is called before a request, and returns the judge of its whole answer.
func (o *oracle) reading(path string) func(status int, body []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	floor := o.floor[path]
	return func(status int, body []byte) {
		o.mu.Lock()
		defer o.mu.Unlock()
		var digest protocol.Digest
		if o.reads++; status == http.StatusOK {
			digest = sha256.Sum256(body)
		}
		past := o.history(path)
		switch i := slices.Index(past[floor:], digest); {
		case private(path) && status != http.StatusNotFound:
			o.t.Errorf("a reader of the private %s got status %d", path, status)
		case status != http.StatusOK && o.withheld[path]:
		case !slices.Contains(past, digest):
			o.t.Errorf("a reader of %s got %d bytes that it never held", path, len(body))
		case i < 0:
			o.t.Errorf("a reader of %s got state %d (status %d) after state %d was read or acknowledged", path, slices.Index(past, digest), status, floor)
		default:
			o.floor[path] = max(o.floor[path], floor+i)
		}
	}
}

func (o *oracle) overhear(m protocol.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch m := m.(type) {
	case *protocol.Hide:
		for path := range m.Paths {
			o.withheld[string(path)] = true
		}
	case *protocol.Announce:
		for _, e := range m.Entries {
			if e.Private {
				o.withheld[string(e.Path)], o.knownSecrets[e.Digest] = true, true
			}
			if earlier, known := o.announced[e.Version]; !known {
				o.changes[e.Path]++
			} else if earlier != e {
				o.t.Errorf("version %s was used twice: for %+v and %+v", e.Version, earlier, e)
			}
			o.announced[e.Version] = e
		}
	case *protocol.Stats:
		for _, r := range m.Resources {
			if path := o.announced[r.Version].Path; r.Updates > float64(o.changes[path]) {
				o.t.Errorf("home has counted %v changes of %s, of %d", r.Updates, path, o.changes[path])
			}
		}
	case *protocol.Offset:
		for _, f := range m.Files {
			o.acknowledge(f)
		}
	}
}

func (o *oracle) acknowledge(f protocol.FileOffset) {
	e := o.announced[f.Version]
	switch path := string(e.Path); {
	case f.Verdict == protocol.VerdictHave:
		o.floor[path] = max(o.floor[path], slices.Index(o.history(path), e.Digest))
	case f.Error != nil && f.Error.Code == protocol.CodeMismatch:
		o.mismatches++
	}
}

// restored lets home go back in time.
func (o *oracle) restored() {
	o.mu.Lock()
	defer o.mu.Unlock()
	clear(o.floor)
}

// knows reports whether the agent has shown that it knows some bytes to be private.
func (o *oracle) knows(data []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.knownSecrets[sha256.Sum256(data)]
}

func (o *oracle) stateIsLost() {
	o.mu.Lock()
	defer o.mu.Unlock()
	clear(o.knownSecrets)
}
