package site

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/position"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// mostInspections run at once.
	mostInspections = 4
	// A cleaned file above mostHashedBytes gets no digest, since its first reader would have to wait for that.
	mostHashedBytes = 256 << 20
	// patchBytes is about what a patch takes beside its data.
	patchBytes = 48
)

// inspection is what a file holds of positions.
type inspection struct {
	position.Report
	// Cleaned is the digest of the patched file. It is zero if there are no patches, or the file is too large.
	Cleaned protocol.Digest `json:",omitzero"`

	// logged says that the log has told of the file as withheld.
	logged atomic.Bool
}

// cost takes nil for none.
func (i *inspection) cost() (bytes int) {
	if i == nil {
		return 0
	}
	for _, patch := range i.Patches {
		bytes += patchBytes + len(patch.Data)
	}
	return bytes
}

// digest returns that of the bytes that readers get of a file, or zero if it is not known.
func (f file) digest(found *inspection) protocol.Digest {
	if f.original || !found.Located() {
		return f.Digest
	}
	return found.Cleaned
}

// tag stands for the bytes that readers get of a file. It is their digest, if that is known.
func (s *Server) tag(f file, found *inspection) protocol.Digest {
	if digest := f.digest(found); digest != (protocol.Digest{}) {
		return digest
	}
	return s.disguise(f)
}

// disguise stands for a cleaned file, and tells nothing of the original. Whoever has the cleaned
// bytes and the original's digest, or any unkeyed function of it, could find the position by trying.
func (s *Server) disguise(f file) protocol.Digest {
	mac := hmac.New(sha256.New, s.Catalog.Identity.Seed())
	_, _ = fmt.Fprintln(mac, "cleaned file", position.Revision, f.site, f.Digest, f.path) // A hash takes all.
	return protocol.Digest(mac.Sum(nil))
}

// withheld reports whether readers cannot have a file, and tells the log the first time.
func (s *Server) withheld(f file, found *inspection) bool {
	if f.original || found.Withheld == "" {
		return false
	}
	if !found.logged.Swap(true) {
		s.Log.Warn(`a file is withheld from readers, since its position cannot be taken out: publish it without one, or set positions = "public"`,
			"site", f.site, "path", f.path, "cause", found.Withheld)
	}
	return true
}

// inspect returns what a file holds. It reads the original only if neither memory nor the catalog knows.
func (s *Server) inspect(f file, original stored) (*inspection, error) {
	o, _, err := s.hot.get(inspectionKey(f), func() (*object, error) {
		found, err := s.storedInspection(f)
		if err == nil && found == nil {
			found, err = s.makeInspection(f, original)
		}
		return &object{found: found}, err
	})
	if err != nil {
		return nil, err
	}
	return o.found, nil
}

// knownInspection is inspect without reading the file. It returns nil if that would be needed.
func (s *Server) knownInspection(f file) *inspection {
	if o, ok := s.hot.cache.Get(inspectionKey(f)); ok {
		return o.found
	}
	return nil
}

func inspectionKey(f file) string {
	f.original = false
	return f.key("inspection")
}

// worthStoring holds unless looking again is about as quick as asking the catalog.
func (s *Server) worthStoring(f file) bool { return f.Size > hotFileBytes || s.Node != nil }

// storedInspection returns nil if the catalog has none.
func (s *Server) storedInspection(f file) (*inspection, error) {
	if !s.worthStoring(f) {
		return nil, nil
	}
	result, err := s.Catalog.Inspection(f.Content, f.path, position.Revision)
	if err != nil || result == nil {
		return nil, err
	}
	found := &inspection{}
	if err := json.Unmarshal(result, found); err != nil {
		return nil, fmt.Errorf("the catalog's record of its positions is damaged: %w", err)
	}
	return found, nil
}

func (s *Server) makeInspection(f file, original stored) (*inspection, error) {
	head := make([]byte, min(position.HeadBytes, f.Size))
	if _, err := original.ReadAt(head, 0); err != nil {
		return nil, err
	}
	found := &inspection{}
	if position.CanHold(string(f.path), head) {
		if err := s.findPositions(f, original, found); err != nil {
			return nil, err
		}
	}
	if s.worthStoring(f) {
		result, err := json.Marshal(found)
		if err == nil {
			err = s.Catalog.SetInspection(f.site, f.Content, f.path, position.Revision, result)
		}
		// Readers are served also while the catalog cannot be written, as on a full disk.
		if err != nil {
			s.Log.Debug("cannot record what a file holds", "site", f.site, "error", err)
		}
	}
	return found, nil
}

func (s *Server) findPositions(f file, original stored, found *inspection) (err error) {
	s.hot.inspecting <- struct{}{}
	defer func() { <-s.hot.inspecting }()
	found.Report, err = position.Find(string(f.path), original, f.Size)
	if err != nil || found.Withheld != "" || !found.Located() || f.Size > mostHashedBytes {
		return err
	}
	f.original = false
	cleaned := s.open(f, &object{found: found}, nil)
	defer cleaned.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, cleaned); err != nil {
		return err
	}
	found.Cleaned = protocol.Digest(hash.Sum(nil))
	return nil
}
