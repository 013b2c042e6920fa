package protocol

import (
	"crypto/ed25519"
	"maps"
	"slices"
)

// Withdrawal says that no version of a path before Version is public. It can only hide a file, so it
// holds even if its device has been revoked or replaced.
//
// It has home's Seal, or else the agent's Proof. That is of a HIDE, unless the Entry is private or a
// deletion: then it is of an ANNOUNCE. Only in that case has the Entry a size, a digest or those flags.
type Withdrawal struct {
	Entry
	Proof Proof     `json:"proof,omitzero"`
	Seal  Signature `json:"seal,omitzero"`
	// Cancelled says that home's operator has put the file back. It needs a Seal.
	Cancelled bool `json:"cancelled,omitzero"`
}

func (w Withdrawal) statement(site Site) statement {
	return state("withdrawal").text(string(site)).text(string(w.Path)).
		number(int64(w.Version.Epoch)).number(w.Version.Counter).flags(w.Cancelled)
}

// Sealed returns w with home's seal.
func (w Withdrawal) Sealed(site Site, home ed25519.PrivateKey) Withdrawal {
	w.Seal = w.statement(site).sign(home)
	return w
}

// VerifyWithdrawal checks a withdrawal against the grants of m, which the caller verifies.
func (m *IHave) VerifyWithdrawal(w Withdrawal, home Key) error {
	if _, err := ParsePath(string(w.Path)); err != nil {
		return err
	}
	grant, granted := m.grantOf(w.Version.Epoch)
	var proved bool
	switch {
	case w.Seal != (Signature{}) || w.Cancelled:
		proved = w.statement(m.Site).signedBy(home, w.Seal)
	case w.Private || w.Deleted:
		proved = granted && w.Proof.Verify(w.Entry, grant) == nil
	default:
		proved = granted && hideStatement(m.Site, w.Proof.root(w.Entry)).signedBy(grant.Key, w.Proof.Signature)
	}
	if !proved {
		return Errorf(CodeBadSignature, "the withdrawal of %s is signed neither by home nor by site %s", w.Path, m.Site)
	}
	return nil
}

func hideStatement(site Site, root Digest) statement {
	return state("hide").text(string(site)).raw(root)
}

// entries returns the leaves of the tree that is signed, in order of path.
func (h *Hide) entries() []Entry {
	var entries []Entry
	for _, path := range slices.Sorted(maps.Keys(h.Paths)) {
		entries = append(entries, Entry{Path: path, Version: h.Paths[path]})
	}
	return entries
}

// Sign signs the paths of h for site, so that a mirror can pass them on.
func (h *Hide) Sign(site Site, agent ed25519.PrivateKey) {
	levels := tree(h.entries())
	h.Signature = hideStatement(site, levels[len(levels)-1][0]).sign(agent)
}

// Withdrawals checks that h is well formed and returns its paths. They have proofs if it is signed.
func (h *Hide) Withdrawals(grant Grant) ([]Withdrawal, error) {
	if len(h.Paths) > MaxEntries {
		return nil, Errorf(CodeTooLarge, "a HIDE holds at most %d paths", MaxEntries)
	}
	entries := h.entries()
	levels := tree(entries)
	signed := h.Signature != Signature{}
	if signed && !hideStatement(grant.Site(), levels[len(levels)-1][0]).signedBy(grant.Key, h.Signature) {
		return nil, Errorf(CodeBadSignature, "the HIDE is not signed by the key of site %s", grant.Name)
	}
	withdrawals := make([]Withdrawal, len(entries))
	for i, e := range entries {
		if e.Version.Epoch != grant.Epoch {
			return nil, Errorf(CodeBadMessage, "%s: the versions in a HIDE must be of epoch %d", e.Path, grant.Epoch)
		}
		withdrawals[i].Entry = e
		if signed {
			withdrawals[i].Proof = proofOf(levels, i, h.Signature)
		}
	}
	return withdrawals, nil
}

// proofOf returns the way from a leaf of a tree to its root.
func proofOf(levels [][]Digest, leaf int, signature Signature) Proof {
	proof := Proof{Index: leaf, Signature: signature}
	for height, level := range levels[:len(levels)-1] {
		proof.Siblings = append(proof.Siblings, level[leaf>>height^1])
	}
	return proof
}

// root returns that of the tree in which p places e.
func (p Proof) root(e Entry) Digest {
	node := e.leaf()
	for height, sibling := range p.Siblings {
		if p.Index>>height&1 == 0 {
			node = parent(node, sibling)
		} else {
			node = parent(sibling, node)
		}
	}
	return node
}
