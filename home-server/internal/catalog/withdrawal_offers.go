package catalog

import (
	"slices"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// offeredWithdrawals selects the withdrawals of site ?1 that a peer may know of; ?2 says that it is trusted.
// While an entry holds, that is offered and its withdrawal is not.
const offeredWithdrawals = ` FROM withdrawals w JOIN members m ON m.role = 'site' AND m.name = w.site
	LEFT JOIN resources r ON r.site = w.site AND r.path = w.path
	LEFT JOIN grants g ON g.role = 'site' AND g.name = w.site AND g.epoch = w.epoch
	WHERE w.site = ?1 AND NOT (down OR held) AND (?2 OR w.exposed OR coalesce(r.exposed, FALSE))
		AND (evidence > 1 OR evidence = 1 AND (w.epoch < m.epoch OR revoked)) AND `

// WithdrawalState is how a path's withdrawal stands. Two servers with equal ones need not offer it to each other.
type WithdrawalState struct {
	Path              protocol.Path
	Version           protocol.Version
	Sealed, Cancelled bool
}

// Withdrawals visits those of a site that a peer may know of.
func (c *Catalog) Withdrawals(site protocol.Site, trusted bool, visit func(WithdrawalState)) error {
	var after protocol.Path
	for {
		page, err := database.All(c.db, func(w *WithdrawalState) []any {
			return []any{&w.Path, &w.Version.Epoch, &w.Version.Counter, &w.Sealed, &w.Cancelled}
		}, `SELECT w.path, w.epoch, w.counter, evidence >= 3, evidence = 4`+offeredWithdrawals+`w.path > ?3 ORDER BY w.path LIMIT ?4`,
			site, trusted, after, visitedAtOnce)
		for _, w := range page {
			visit(w)
			after = w.Path
		}
		if err != nil || len(page) < visitedAtOnce {
			return err
		}
	}
}

// offerWithdrawals adds to m those of the paths in a JSON list.
func (c *Catalog) offerWithdrawals(m *protocol.IHave, trusted bool, paths string) error {
	type row struct {
		protocol.Withdrawal
		evidence evidence
		siblings []byte
		grant    protocol.Grant
	}
	rows, err := database.All(c.db, func(r *row) []any {
		return []any{&r.Path, &r.Version.Epoch, &r.Version.Counter, &r.evidence, &r.Exposed, &r.Size, database.Into(r.Digest[:]), &r.Private, &r.Deleted,
			&r.Proof.Index, &r.siblings, database.Into(r.Proof.Signature[:]), database.Into(r.grant.Key[:]), database.Into(r.grant.Signature[:])}
	}, `SELECT w.path, w.epoch, w.counter, evidence, w.exposed OR coalesce(r.exposed, FALSE), size, digest, private, deleted,
			leaf, siblings, w.signature, g.key, g.signature`+offeredWithdrawals+`w.path IN (SELECT value FROM json_each(?3))`, m.Site, trusted, paths)
	for _, r := range rows {
		w := r.Withdrawal
		w.Cancelled = r.evidence == cancelled
		if r.evidence < sealedByHome {
			w.Proof.Siblings = splitDigests(r.siblings)
			addGrant(m, r.grant, w.Version.Epoch)
		} else {
			w.Seal = w.Proof.Signature
			w.Proof = protocol.Proof{}
		}
		if !c.IsMirror() {
			w = w.Sealed(m.Site, c.Identity)
		}
		m.Withdrawals = append(m.Withdrawals, w)
	}
	return err
}

func splitDigests(joined []byte) (digests []protocol.Digest) {
	for digest := range slices.Chunk(joined, len(protocol.Digest{})) {
		digests = append(digests, protocol.Digest(digest))
	}
	return digests
}

// addGrant completes a grant of which only the key and the signature are set, and adds it unless m has it.
func addGrant(m *protocol.IHave, grant protocol.Grant, epoch protocol.Epoch) {
	grant.Role = protocol.RoleSite
	grant.Name = protocol.Name(m.Site)
	grant.Epoch = epoch
	if !slices.Contains(m.Grants, grant) {
		m.Grants = append(m.Grants, grant)
	}
}
