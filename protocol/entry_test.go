package protocol

import (
	"crypto/sha256"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func announcement(count int) *Announce {
	a := &Announce{}
	for i := range int64(count) {
		e := Entry{Path: Path(fmt.Sprint("file-", i)), Version: Version{epoch, 2*i + 1}, Size: i + 1, Private: i%3 == 0}
		e.Digest = sha256.Sum256([]byte(e.Path))
		a.Entries = append(a.Entries, e)
	}
	a.Sign("camp", agentIdentity)
	return a
}

func TestEveryEntryCanBeVerifiedAlone(t *testing.T) {
	for _, count := range []int{0, 1, 2, 3, 5, 6, 8, 33, MaxEntries} {
		a := announcement(count)
		proofs, err := a.Proofs(campGrant)
		if err != nil || len(proofs) != count {
			t.Fatalf("%d entries: %d proofs, %v", count, len(proofs), err)
		}
		for i, proof := range proofs {
			if err := proof.Verify(a.Entries[i], campGrant); err != nil || len(proof.Siblings) != bits.Len(uint(count-1)) {
				t.Errorf("entry %d of %d: %d siblings, %v", i, count, len(proof.Siblings), err)
			}
		}
	}
}

func TestTamperingIsNoticed(t *testing.T) {
	tampers := map[string]func(*Entry, *Grant){
		"path":    func(e *Entry, _ *Grant) { e.Path += "x" },
		"counter": func(e *Entry, _ *Grant) { e.Version.Counter++ },
		"epoch":   func(e *Entry, g *Grant) { e.Version.Epoch++; g.Epoch++ },
		"size":    func(e *Entry, _ *Grant) { e.Size++ },
		"digest":  func(e *Entry, _ *Grant) { e.Digest[31] ^= 1 },
		"private": func(e *Entry, _ *Grant) { e.Private = !e.Private },
		"deleted": func(e *Entry, _ *Grant) { e.Deleted = true },
		"site":    func(_ *Entry, g *Grant) { g.Name = "other" },
		"key":     func(_ *Entry, g *Grant) { g.Key = KeyOf(strangerIdentity) },
		"grant":   func(_ *Entry, g *Grant) { g.Epoch++ },
	}
	rapid.Check(t, func(t *rapid.T) {
		a := announcement(rapid.IntRange(1, 20).Draw(t, "entries"))
		i := rapid.IntRange(0, len(a.Entries)-1).Draw(t, "index")
		proofs, _ := a.Proofs(campGrant)
		for what, tamper := range tampers {
			forged, grant := Announce{Entries: slices.Clone(a.Entries), Signature: a.Signature}, campGrant
			tamper(&forged.Entries[i], &grant)
			if _, err := forged.Proofs(grant); err == nil {
				t.Fatalf("the announcement passed with another %s", what)
			}
			if err := proofs[i].Verify(forged.Entries[i], grant); CodeOf(err) != CodeBadSignature {
				t.Fatalf("the proof with another %s: %v", what, err)
			}
		}
		neighbor := campGrant
		neighbor.Role = RoleNeighbor
		if proofs[i].Verify(a.Entries[i], neighbor) == nil {
			t.Fatal("a neighbor's grant vouched for an entry")
		}
		if len(a.Entries) == 1 {
			return
		}
		if proofs[(i+1)%len(proofs)].Verify(a.Entries[i], campGrant) == nil {
			t.Fatal("another entry's proof passed")
		}
		a.Entries = slices.Delete(a.Entries, i, i+1)
		if _, err := a.Proofs(campGrant); CodeOf(err) != CodeBadSignature {
			t.Fatalf("with an entry left out: %v", err)
		}
	})
}

func TestSignedNonsenseIsRefused(t *testing.T) {
	for what, c := range map[string]struct {
		spoil func(a *Announce)
		want  Code
	}{
		"escaping path":    {func(a *Announce) { a.Entries[1].Path = "../other/index.html" }, CodeBadPath},
		"no path":          {func(a *Announce) { a.Entries[1].Path = "" }, CodeBadPath},
		"repeated counter": {func(a *Announce) { a.Entries[1].Version = a.Entries[0].Version }, CodeBadMessage},
		"counter zero":     {func(a *Announce) { a.Entries[0].Version.Counter = 0 }, CodeBadMessage},
		"later epoch":      {func(a *Announce) { a.Entries[1].Version.Epoch++ }, CodeBadMessage},
		"negative size":    {func(a *Announce) { a.Entries[1].Size = -1 }, CodeTooLarge},
		"huge size":        {func(a *Announce) { a.Entries[1].Size = MaxFileBytes + 1 }, CodeTooLarge},
		"false empty file": {func(a *Announce) { a.Entries[1].Size = 0 }, CodeMismatch},
		"too many entries": {func(a *Announce) { *a = *announcement(MaxEntries + 1) }, CodeTooLarge},
	} {
		a := announcement(2)
		c.spoil(a)
		a.Sign("camp", agentIdentity)
		if _, err := a.Proofs(campGrant); CodeOf(err) != c.want {
			t.Errorf("%s: got %v, want %s", what, err, c.want)
		}
	}
}

func TestLargestAnnouncementFitsInAMessage(t *testing.T) {
	a := announcement(MaxEntries)
	for i := range a.Entries {
		a.Entries[i].Path = Path(strings.Repeat(`"`, MaxPathBytes)) // JSON doubles these.
	}
	if _, err := Encode(a); err != nil {
		t.Error(err)
	}
}
