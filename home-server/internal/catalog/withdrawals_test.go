package catalog_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// smallMesh is the catalogs of a home and two mirrors, and the device of the site "camp".
type smallMesh struct {
	t                     *testing.T
	home, office, shelter *catalog.Catalog
	device                ed25519.PrivateKey
	grant                 protocol.Grant
	counter               int64
}

func (m *smallMesh) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *smallMesh) open() *catalog.Catalog {
	c, err := catalog.Open(m.t.TempDir(), rand.Reader)
	m.check(err)
	m.t.Cleanup(func() { m.check(c.Close()) })
	return c
}

func (m *smallMesh) join(name protocol.Name, role protocol.Role, trusted bool) (ed25519.PrivateKey, protocol.Grant) {
	seed := sha256.Sum256([]byte(name))
	key := ed25519.NewKeyFromSeed(seed[:])
	invite, err := m.home.Invite(name, role, trusted, nil, time.Hour)
	m.check(err)
	grant, err := m.home.Redeem(invite.Secret[:], role, protocol.KeyOf(key))
	m.check(err)
	return key, grant
}

func (m *smallMesh) mirror(name protocol.Name, trusted bool) *catalog.Catalog {
	key, grant := m.join(name, protocol.RoleMirror, trusted)
	c := m.open()
	m.check(c.BeMirror(key.Seed(), m.home.Home, grant, nil))
	m.check(c.Admit(m.grant))
	return c
}

func newSmallMesh(t *testing.T) *smallMesh {
	m := &smallMesh{t: t}
	m.home = m.open()
	m.device, m.grant = m.join("camp", protocol.RoleSite, false)
	m.office = m.mirror("office", true)
	m.shelter = m.mirror("shelter", false)
	return m
}

func (m *smallMesh) next() protocol.Version {
	m.counter++
	return protocol.Version{Epoch: m.grant.Epoch, Counter: m.counter}
}

func (m *smallMesh) announce(to *catalog.Catalog, e protocol.Entry) {
	e.Path = "list"
	e.Version = m.next()
	a := &protocol.Announce{Entries: []protocol.Entry{e}}
	a.Sign("camp", m.device)
	_, err := to.Announce(m.grant, a)
	m.check(err)
}

func (m *smallMesh) hide(at *catalog.Catalog) {
	hide := &protocol.Hide{Paths: map[protocol.Path]protocol.Version{"list": {Epoch: m.grant.Epoch, Counter: m.counter + 1}}}
	hide.Sign("camp", m.device)
	m.check(at.Hide(m.grant, hide))
}

func (m *smallMesh) revoke() {
	_, _, err := m.home.Revoke(protocol.RoleSite, "camp")
	m.check(err)
	_, err = m.home.FollowActs()
	m.check(err)
}

func (m *smallMesh) tell(from, to *catalog.Catalog) {
	trusted := from.Trusted() && to.Trusted()
	_, err := to.Adopt(from.Rulings.All())
	m.check(err)
	terms, err := from.SignedTerms("camp")
	m.check(err)
	_, err = to.TakeTerms(&terms)
	m.check(err)
	offers, err := from.Offers("camp", trusted, []protocol.Path{"list"})
	m.check(err)
	_, err = to.Take(offers, trusted)
	m.check(err)
}

// summary is all that goes into a comparison with a peer.
func (m *smallMesh) summary(c *catalog.Catalog, trusted bool) (items []string) {
	m.check(c.Holdings("camp", trusted, func(h catalog.Holding) { items = append(items, fmt.Sprint(h)) }))
	m.check(c.Withdrawals("camp", trusted, func(w catalog.WithdrawalState) { items = append(items, fmt.Sprint(w)) }))
	return items
}

// converge lets all catalogs talk, and checks that they then have nothing more to say, and agree on the file.
func (m *smallMesh) converge(public bool) {
	m.t.Helper()
	all := []*catalog.Catalog{m.shelter, m.office, m.home}
	for range 3 {
		for i, c := range all {
			m.tell(c, all[(i+1)%len(all)])
			m.tell(all[(i+1)%len(all)], c)
		}
		_, err := m.shelter.Erase()
		m.check(err)
	}
	for _, c := range all {
		if own, homes := m.summary(c, c.Trusted()), m.summary(m.home, c.Trusted()); !slices.Equal(own, homes) {
			m.t.Errorf("%s has %q, and home %q", c.Own.Name, own, homes)
		}
		r, err := c.Lookup(catalog.Scope{Site: "camp"}, "list")
		m.check(err)
		if (r.Path != "") != public {
			m.t.Errorf("%s shows readers %+v", c.Own.Name, r)
		}
	}
}

func TestCatalogsAgreeOnAWithdrawalAndOnItsEnd(t *testing.T) {
	empty := protocol.Entry{Digest: sha256.Sum256(nil)}
	withdrawals := map[string]func(*smallMesh, *catalog.Catalog){
		"deleted": func(m *smallMesh, at *catalog.Catalog) { m.announce(at, protocol.Entry{Deleted: true}) },
		"hidden":  (*smallMesh).hide,
		"private": func(m *smallMesh, at *catalog.Catalog) {
			m.announce(at, protocol.Entry{Digest: empty.Digest, Private: true})
		},
		"private and edited": func(m *smallMesh, at *catalog.Catalog) {
			m.hide(at)
			m.announce(at, protocol.Entry{Digest: sha256.Sum256([]byte("x")), Size: 1, Private: true})
		},
	}
	for name, withdraw := range withdrawals {
		for i, server := range []string{"home", "office", "shelter"} {
			t.Run(name+" at "+server, func(t *testing.T) {
				t.Parallel()
				m := newSmallMesh(t)
				at := []*catalog.Catalog{m.home, m.office, m.shelter}[i]
				m.announce(m.home, empty)
				m.converge(true)
				withdraw(m, at)
				m.converge(false)
				m.announce(m.home, empty)
				m.converge(true)
				if at == m.home {
					return
				}
				withdraw(m, at)
				m.revoke()
				m.converge(false)
				_, err := m.home.Republish("camp", []protocol.Path{"list"})
				m.check(err)
				_, err = m.home.FollowActs()
				m.check(err)
				m.converge(true)
			})
		}
	}
}
