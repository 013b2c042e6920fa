package site

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/cleaning"
	"github.com/fieldcast/fieldcast/internal/position"
	"github.com/fieldcast/fieldcast/protocol"
)

// mostInspections run at once.
const mostInspections = 4

// inspection is what a file holds of positions.
type inspection struct {
	cleaning.Plan
	// bytes is the memory that the plan takes.
	bytes int
	// logged says that the log has told of the file as withheld.
	logged atomic.Bool
}

// digest returns that of the bytes that readers get of a file, or zero if it is not known.
func (f file) digest(found *inspection) protocol.Digest {
	if f.original {
		return f.Digest
	}
	return found.Digest(f.Digest)
}

// tag stands for the bytes that readers get of a file. It is their digest, if that is known.
func (s *Server) tag(f file, found *inspection) protocol.Digest {
	if digest := f.digest(found); digest != (protocol.Digest{}) {
		return digest
	}
	return s.disguise(f)
}

// disguise stands for a cleaned file. It takes the server's key, since any other function
// of the original's digest would give away as much as that.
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
		plan, known, err := s.storedPlan(f)
		if err == nil && !known {
			plan, err = s.makePlan(f, original)
		}
		return &object{found: &inspection{Plan: plan, bytes: plan.Bytes()}}, err
	})
	if err != nil {
		return nil, err
	}
	return o.found, nil
}

// knownInspection returns nil unless memory has a file's inspection.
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

func (s *Server) storedPlan(f file) (plan cleaning.Plan, known bool, err error) {
	if !s.worthStoring(f) {
		return plan, false, nil
	}
	result, err := s.Catalog.Inspection(f.Content, f.path, position.Revision)
	if err != nil || result == nil {
		return plan, false, err
	}
	if err := json.Unmarshal(result, &plan); err != nil {
		return plan, false, fmt.Errorf("the catalog's record of its positions is damaged: %w", err)
	}
	return plan, true, nil
}

func (s *Server) makePlan(f file, original stored) (plan cleaning.Plan, err error) {
	needed, err := cleaning.MayNeed(string(f.path), original, f.Size)
	if needed {
		s.hot.inspecting <- struct{}{}
		defer func() { <-s.hot.inspecting }()
		plan, err = cleaning.Make(string(f.path), original, f.Size)
	}
	if err != nil || !s.worthStoring(f) {
		return plan, err
	}
	result, err := json.Marshal(plan)
	if err == nil {
		err = s.Catalog.SetInspection(f.site, f.Content, f.path, position.Revision, result)
	}
	// Readers are served also while the catalog cannot be written, as on a full disk.
	if err != nil {
		s.Log.Debug("cannot record what a file holds", "site", f.site, "error", err)
	}
	return plan, nil
}
