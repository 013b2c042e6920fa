package protocol

import (
	"crypto/ed25519"
	"crypto/sha256"
)

// Entry is one change to a site: a path's new content and visibility, or its deletion.
type Entry struct {
	Path    Path    `json:"path"`
	Version Version `json:"version"`
	Size    int64   `json:"size,omitzero"`
	Digest  Digest  `json:"digest,omitzero"`
	Private bool    `json:"private,omitzero"`
	Deleted bool    `json:"deleted,omitzero"`
	// OnDemand says that the file is sent only when a reader asks. It is a hint, and
	// is not signed.
	OnDemand bool `json:"on_demand,omitzero"`
	// Mirrored is a hint too: a mirror has acknowledged this version, so the mesh may bring it.
	Mirrored bool `json:"mirrored,omitzero"`
	// Unlocated is a hint too: the file is of a kind that can hold a position, and the agent has found none in it.
	Unlocated bool `json:"unlocated,omitzero"`
	// Exposed is a hint too: the path has been public, so that its name is no secret.
	Exposed bool `json:"exposed,omitzero"`
}

// Content names the bytes of e.
func (e Entry) Content() Content { return Content{e.Digest, e.Size} }

// Proof lets one Entry be verified without the others of its ANNOUNCE.
//
// An agent signs the root of a hash tree over each ANNOUNCE and not each entry,
// which saves 64 incompressible bytes a file on the uplink. Home works out the
// proofs.
type Proof struct {
	// Index is the entry's place in its ANNOUNCE.
	Index int `json:"index,omitzero"`
	// Siblings are the hashes met on the way from its leaf to the root.
	Siblings  []Digest  `json:"siblings,omitempty"`
	Signature Signature `json:"signature"`
}

func (e Entry) leaf() Digest {
	return sha256.Sum256(statement{0}.text(string(e.Path)).number(int64(e.Version.Epoch)).
		number(e.Version.Counter).number(e.Size).raw(e.Digest).flags(e.Private, e.Deleted))
}

func parent(left, right Digest) Digest {
	return sha256.Sum256(statement{1}.raw(left).raw(right))
}

// tree returns the levels of the hash tree, leaves first. A level of odd length
// is padded with a zero digest.
func tree(entries []Entry) [][]Digest {
	level := make([]Digest, max(len(entries), 1))
	for i, e := range entries {
		level[i] = e.leaf()
	}
	var levels [][]Digest
	for len(level) > 1 {
		if len(level)%2 == 1 {
			level = append(level, Digest{}) //nolint:makezero // The level is already filled.
		}
		levels = append(levels, level)
		above := make([]Digest, len(level)/2)
		for i := range above {
			above[i] = parent(level[2*i], level[2*i+1])
		}
		level = above
	}
	return append(levels, level)
}

func rootStatement(site Site, root Digest) statement {
	return state("entries").text(string(site)).raw(root)
}

// Sign signs the entries of a for site.
func (a *Announce) Sign(site Site, agent ed25519.PrivateKey) {
	levels := tree(a.Entries)
	a.Signature = rootStatement(site, levels[len(levels)-1][0]).sign(agent)
}

// Proofs checks that a is well formed and that the holder of grant signed it, and
// returns a proof for each entry.
func (a *Announce) Proofs(grant Grant) ([]Proof, error) {
	if len(a.Entries) == 0 {
		return nil, nil
	}
	if err := a.check(grant.Epoch); err != nil {
		return nil, err
	}
	levels := tree(a.Entries)
	top := len(levels) - 1
	if !rootStatement(grant.Site(), levels[top][0]).signedBy(grant.Key, a.Signature) {
		return nil, Errorf(CodeBadSignature, "the announcement is not signed by the key of site %s", grant.Name)
	}
	proofs := make([]Proof, len(a.Entries))
	for i := range proofs {
		proofs[i] = proofOf(levels, i, a.Signature)
	}
	return proofs, nil
}

func (a *Announce) check(epoch Epoch) error {
	if len(a.Entries) > MaxEntries {
		return Errorf(CodeTooLarge, "an announcement holds at most %d entries", MaxEntries)
	}
	var previous int64
	for _, e := range a.Entries {
		if err := e.check(); err != nil {
			return err
		}
		if e.Version.Epoch != epoch || e.Version.Counter <= previous {
			return Errorf(CodeBadMessage, "%s: versions must be of epoch %d, with rising counters", e.Path, epoch)
		}
		previous = e.Version.Counter
	}
	return nil
}

func (e Entry) check() error {
	switch _, err := ParsePath(string(e.Path)); {
	case err != nil:
		return err
	case e.Size < 0 || e.Size > MaxFileBytes:
		return Errorf(CodeTooLarge, "%s: a file's size must be between 0 and 1 TiB", e.Path)
	case !e.Deleted && e.Size == 0 && e.Digest != sha256.Sum256(nil):
		return Errorf(CodeMismatch, "%s: that is not the digest of an empty file", e.Path)
	}
	return nil
}

// Verify checks that the holder of grant announced e. The caller verifies the grant.
func (p Proof) Verify(e Entry, grant Grant) error {
	if grant.Role != RoleSite || grant.Epoch != e.Version.Epoch ||
		!rootStatement(grant.Site(), p.root(e)).signedBy(grant.Key, p.Signature) {
		return Errorf(CodeBadSignature, "version %s of %s was not announced by site %s", e.Version, e.Path, grant.Name)
	}
	return e.check()
}
