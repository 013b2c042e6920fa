package e2e

import (
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// mirroredSidecar is a file that readers get byte for byte only if positions are public.
var mirroredSidecar = []byte(`<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:GPSLatitude="12,20.4N" exif:GPSLongitude="45,40.2E"/></rdf:RDF></x:xmpmeta>`)

func givesPositions(a audience) bool {
	return string(a.get("photo.xmp").Body) == string(mirroredSidecar)
}

func TestPositionsAreOnOnlyByHomesWordAndOffByAnyones(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	homeServer := site.server
	site.publish("photo.xmp", mirroredSidecar)
	near := audience{t, atHome.home.StartMirror("near", false)}
	far := audience{t, atHome.home.StartMirror("far", false)}
	rogue := rawRedeem(t, atHome.home, "rogue", protocol.RoleMirror)
	awaitPositions := func(want bool, servers ...audience) {
		t.Helper()
		for _, a := range servers {
			rig.Eventually(t, "the setting has spread", func() bool { return givesPositions(a) == want })
		}
	}
	for _, mirror := range []audience{near, far} {
		awaitOnDisk(mirror, mirroredSidecar)
		if givesPositions(mirror) {
			t.Fatal("a mirror gives positions by default")
		}
	}
	site.sendAnnounce(&protocol.Announce{Positions: true})
	awaitPositions(true, near, far)
	rogue.linkTo(homeServer)
	allowed := rawExpect(rogue, func(m *protocol.Terms) bool { return m.Signed.Positions })

	replay := func(at audience) {
		t.Helper()
		rogue.linkTo(mirrorServer(at.home))
		rogue.send(allowed)
		rogue.awaitHandled()
		forged := *allowed
		forged.Signed.Serial = protocol.MaxNumber
		forged.Signed.Through.Counter += 100
		rogue.send(&forged)
		if code := rogue.dismissal(); code != protocol.CodeBadSignature || givesPositions(at) {
			t.Fatalf("forged terms end the link with %q, and positions are given: %t", code, givesPositions(at))
		}
	}
	site.sendAnnounce(&protocol.Announce{})
	awaitPositions(false, near, far)
	replay(far)

	// They are turned off while home is away, without a change to any file.
	site.sendAnnounce(&protocol.Announce{Positions: true})
	awaitPositions(true, near, far)
	rig.Eventually(t, "the mirrors know each other", func() bool { return far.member("mirror", "near").Name != "" })
	atHome.home.Kill()
	site.moveTo(mirrorServer(near.home))
	site.sendAnnounce(&protocol.Announce{})
	awaitPositions(false, near, far)
	replay(far)
	atHome.home.Restart()
	awaitPositions(false, atHome)

	site.moveTo(homeServer)
	again := site.signed(site.entry("empty", []byte{}))
	again.Positions = true
	site.sendAnnounce(again)
	awaitPositions(true, atHome, near, far)
}

func TestMirrorsFollowOutdatedPathsWaitsAndListing(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	site.publish("busy.db", []byte("rows"))
	site.publish("calm.txt", []byte("text"))
	site.sendAnnounce(&protocol.Announce{Listed: true, Outdated: []protocol.Path{"busy.db"}})
	mirror := audience{t, atHome.home.StartMirror("shelter", false)}
	mirror.awaitFreshness("calm.txt", "current")
	mirror.await(tree{"busy.db": []byte("rows")})
	if r := mirror.peek("busy.db"); freshnessOf(r) != "stale" || r.Header.Get("X-Robots-Tag") != "" {
		t.Errorf("an outdated file of a listed site has %v", r.Header)
	}

	site.sendAnnounce(&protocol.Announce{})
	mirror.awaitFreshness("busy.db", "current")
	rig.Eventually(t, "the site is not listed", func() bool { return mirror.peek("calm.txt").Header.Get("X-Robots-Tag") != "" })

	waiting := site.signed(site.entry("new.txt", []byte("held back")))
	waiting.Waits.Changes = 3 * 24 * 60 * 60
	site.sendAnnounce(waiting)
	reason := atHome.get("new.txt")
	rig.Eventually(t, "the mirror gives home's reason", func() bool {
		return mirror.peek("new.txt").Header.Get("Retry-After") == reason.Header.Get("Retry-After")
	})
}

func TestOnlyATrustedPeerCanSayThatAFileHasNoPosition(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	rogue := rawRedeem(t, atHome.home, "rogue", protocol.RoleMirror)
	witness := rawRedeem(t, atHome.home, "witness", protocol.RoleMirror)
	plain := site.entry("plain.jpg", []byte("no position"))
	plain.Unlocated = true
	site.sendAnnounce(site.signed(plain))
	located := site.offerOf(site.entry("located.jpg", []byte("a position")))
	located.Unlocated = true
	rogue.linkTo(rogue.server)
	rogue.send(&protocol.IHave{Site: "camp", Grants: []protocol.Grant{site.grant}, Offers: []protocol.Offer{located}})
	rogue.awaitHandled()

	witness.linkTo(witness.server)
	witness.send(&protocol.Summary{Site: "camp"})
	for _, o := range rawExpect(witness, func(m *protocol.IHave) bool { return len(m.Offers) == 2 }).Offers {
		if o.Unlocated != (o.Path == plain.Path) {
			t.Errorf("home offers %+v", o.Entry)
		}
	}
}
