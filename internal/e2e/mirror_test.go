package e2e

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/link"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// nowhere is the address of a mirror that nobody can dial.
func nowhere(t testing.TB) string { return "https://" + rig.FreeAddress(t) }

func TestMirrorsCarryWhatTheyMayAndOutliveHome(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"index.html": []byte("hello"), "地図/map.bin": noise("map", 5_000_000), "empty": nil}
	f.write(tree{".fieldcast.toml": []byte(privateNotes), "notes/witnesses.txt": secretText, "gone.txt": []byte("gone"), "list.txt": []byte("public for now")})
	f.seed(files)
	rawJoin(t, f.home, "ship").publish("log.txt", []byte("calm"))
	trusted := audience{t, f.home.StartMirror("office", true)}
	shelter := audience{t, f.home.StartMirror("shelter", false, "--site", "camp", "--peer-url", nowhere(t))}
	for _, mirror := range []audience{trusted, shelter} {
		mirror.await(files)
		mirror.await(tree{"gone.txt": []byte("gone"), "list.txt": []byte("public for now")})
		mirror.expectStatus(http.StatusNotFound, "notes/witnesses.txt", "notes/")
	}
	rig.Eventually(t, "the trusted mirror has all", func() bool {
		return rig.Get(trusted.home.URL+"/ship/log.txt").Status == http.StatusOK && trusted.member("site", "camp").Used == f.members()[0].Used
	})

	// With home gone, one mirror takes the changes, and the other gets them from that.
	f.agent.Once(f.folder).OK(t)
	f.home.Kill()
	files["news.txt"] = []byte("the bridge is down")
	f.remove("gone.txt")
	f.write(tree{"news.txt": files["news.txt"], "notes/more.txt": []byte("more witnesses"), ".fieldcast.toml": []byte(`private = ["notes/", "list.txt"]`)})
	expectOutput(t, f.agent.Once(f.folder), 0, "office")
	shelter.await(files)
	shelter.awaitGone("gone.txt", "list.txt")
	trusted.home.Kill()
	shelter.home.Restart()
	if shelter.expect(files); freshnessOf(shelter.peek("index.html")) != "unconfirmed" || rig.Get(shelter.home.URL+"/ship/log.txt").Status != http.StatusNotFound {
		t.Error("a mirror by itself calls a file current, or serves a site that it has not chosen")
	}
	shelter.home.Stop()
	if onMirrorsDisk(shelter.home, []byte("witnesses")) || !onMirrorsDisk(trusted.home, []byte("more witnesses")) {
		t.Error("private files have not reached the trusted mirror alone")
	}

	// Home gets all of it with no agent running.
	f.home.Restart()
	trusted.home.Restart()
	f.await(files)
	f.awaitGone("gone.txt", "list.txt")
	rig.Eventually(t, "home shows the link, whoever has dialled", func() bool { return f.member("mirror", "office").Online })
	expectOutput(t, f.home.Run("list"), 0, "online, trusted with private files")
	expectOutput(t, f.agent.Run("doctor"), 0, `"office" answers`, `"shelter" does not answer`)
	expectOutput(t, f.home.Run("revoke", "camp"), 0, "stay withdrawn", "republish camp")
}

func TestPrivateFilesFindATrustedMirror(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.write(tree{".fieldcast.toml": []byte(privateNotes)})
	office, shelter := f.home.StartMirror("office", true), audience{t, f.home.StartMirror("shelter", false, "--site", "camp,cmap")}
	f.agent.Publish(f.folder)
	f.awaitKnownMirrors(2)
	office.Kill()
	f.home.Kill()
	f.write(tree{"notes/a.txt": secretText, "news": []byte("news")})
	shelter.await(tree{"news": []byte("news")})
	f.awaitStatus("the cause", func(s rig.Status) bool { return strings.Contains(s.Problem, "private files wait") })
	office.Restart()
	f.awaitPending(0)
	if !onMirrorsDisk(office, secretText) {
		t.Error("the trusted mirror lacks the private file")
	}
	rig.Eventually(t, "a warning", func() bool { return strings.Contains(shelter.home.Stderr(), `check --site" site=cmap`) })
}

func (f *field) awaitKnownMirrors(count int) {
	f.t.Helper()
	rig.Eventually(f.t, "the agent knows its mirrors", func() bool {
		return len(must(member.Load(f.agent.State)).Mirrors(f.agent.State).Mirrors) == count
	})
}

func (a audience) member(role, name string) listed {
	for _, m := range a.members() {
		if m.Role == role && m.Name == name {
			return m
		}
	}
	return listed{}
}

func TestRulingsSpreadToAMirrorThatCannotReachHome(t *testing.T) {
	t.Parallel()
	f, way, files := newField(t), rig.NewLink(t, link.Config{}), tree{"index.html": []byte("hello")}
	f.seed(files)
	between := audience{t, f.home.StartMirror("between", false)}
	last := audience{t, rig.StartHome(t, "--join", f.home.InviteThrough(way, "last", "--role", "mirror"), "--peer-url", nowhere(t))}
	last.await(files)
	rig.Eventually(t, "the mirrors know each other", func() bool { return last.member("mirror", "between").Name != "" })
	way.Cut()

	f.home.Run("takedown", "camp").OK(t)
	rig.Eventually(t, "the site is down", func() bool { return last.peek("index.html").Status == http.StatusGone })
	f.home.Run("takedown", "camp", "--undo").OK(t)
	last.await(files)
	f.home.Run("revoke", "camp").OK(t)
	rig.Eventually(t, "the key is void", func() bool { return last.member("site", "camp").Revoked })
	stolen := must(member.Load(f.agent.State))
	_, err := stolen.Dialer(network.OS{}, rand.Reader).Dial(t.Context(), mirrorServer(last.home), stolen.Grant)
	if last.expect(files); protocol.CodeOf(err) != protocol.CodeRevoked {
		t.Errorf("the mirror says to a revoked device: %v", err)
	}

	way.Restore()
	f.home.Run("revoke", "between", "--role", "mirror").OK(t)
	rig.Eventually(t, "the mirror is shut out", func() bool {
		return last.member("mirror", "between").Revoked && strings.Contains(between.home.Stderr(), "level=ERROR")
	})
	files["new.txt"] = []byte("new")
	f.write(files)
	f.agent.Once(f.folder, "--join", f.home.Invite("camp")).OK(t)
	last.await(files)
	between.expectStatus(http.StatusNotFound, "new.txt")
}

func TestAMirrorCannotForgeRollBackOrRevive(t *testing.T) {
	t.Parallel()
	t.Run("home first", func(t *testing.T) { checkRogueMirror(t, false) })
	t.Run("mirror first", func(t *testing.T) { checkRogueMirror(t, true) })
}

// checkRogueMirror has a mirror try its luck at home and at an honest mirror. When the mirror is asked
// first, home is away, so that nothing can put a mistake right before the test sees it.
func checkRogueMirror(t *testing.T, mirrorFirst bool) {
	t.Parallel()
	site, atHome := rawSite(t)
	honest, rogue := audience{t, atHome.home.StartMirror("honest", false)}, rawRedeem(t, atHome.home, "rogue", protocol.RoleMirror)
	offer := func(signer *rawAgent, e protocol.Entry) protocol.Offer {
		a, grant := &protocol.Announce{Entries: []protocol.Entry{e}}, signer.grant
		grant.Role, grant.Name, grant.Epoch = protocol.RoleSite, "camp", e.Version.Epoch
		a.Sign("camp", signer.dialer.Identity)
		return protocol.Offer{Entry: e, Proof: must(a.Proofs(grant))[0], Held: true}
	}
	// These two were once true. Neither server has heard of them.
	older, revived := offer(site, site.entry("page", []byte{})), offer(site, site.entry("gone", []byte{}))
	site.publish("page", []byte("later"))
	deletion := site.entry("gone", nil)
	deletion.Deleted, deletion.Digest = true, protocol.Digest{}
	site.send(site.signed(deletion))
	site.publish("last", []byte("last"))
	honest.await(tree{"page": []byte("later"), "last": []byte("last")})

	forged, bumped, renamed := offer(rogue, site.entry("forged", []byte{})), older, offer(site, site.entry("named", []byte{}))
	bumped.Version.Counter, renamed.Path = 1000, "renamed"
	sealed := forged.Sealed("camp", rogue.dialer.Identity)
	pending := offer(site, site.entry("pending", []byte("true bytes")))
	ownGrant := protocol.Grant{Role: protocol.RoleSite, Name: "camp", Key: rogue.grant.Key, Epoch: site.grant.Epoch}.Signed(rogue.dialer.Identity)
	readers := []audience{atHome, honest}
	if mirrorFirst {
		slices.Reverse(readers)
		atHome.home.Kill()
	}
	servers := map[audience]channel.Server{atHome: rogue.server, honest: mirrorServer(honest.home)}
	for _, reader := range readers {
		if mirrorFirst && reader == atHome {
			atHome.home.Restart()
		}
		server := servers[reader]
		rogue.server, rogue.conn = server, must(rogue.dialer.Dial(t.Context(), server, rogue.grant))
		rogue.send(rogue.word())
		rogue.send(&protocol.Rulings{Rulings: []protocol.Ruling{protocol.Ruling{Role: "site", Name: "camp", Epoch: protocol.MaxNumber, Down: true}.Signed(rogue.dialer.Identity)}})
		rogue.send(&protocol.IHave{Site: "camp", Grants: []protocol.Grant{site.grant}, Offers: []protocol.Offer{older, revived, forged, bumped, renamed, sealed, pending}})
		asked := rawExpect(rogue, func(*protocol.SendMe) bool { return true })
		if !slices.Equal(asked.Versions, []protocol.Version{pending.Version}) {
			t.Fatalf("of all that was offered, %v was asked for", asked.Versions)
		}
		// It has a true offer, and sends other bytes for it.
		relay := func(m protocol.Message) protocol.Verdict {
			rogue.send(&protocol.Relay{Token: asked.Token, Message: m})
			return rawExpect(rogue, func(r *protocol.Relay) bool { _, is := r.Message.(*protocol.Offset); return is }).Message.(*protocol.Offset).Files[0].Verdict
		}
		relay(rawStart(pending.Version))
		rogue.conn.Welcome.Token = asked.Token
		rogue.expectPost(http.StatusNoContent, pending.Version, rawPiece(pending.Version, []byte("fake bytes"), 0, pending.Size))
		if verdict := relay(rawEnd(pending.Version)); verdict != protocol.VerdictRefused {
			t.Errorf("false bytes get %s", verdict)
		}
		rogue.send(&protocol.IHave{Site: "camp", Grants: []protocol.Grant{ownGrant}, Offers: []protocol.Offer{forged}})
		if code := rogue.dismissal(); code != protocol.CodeBadSignature {
			t.Errorf("a grant of its own making ends the link with %q", code)
		}
		reader.expect(tree{"page": []byte("later")})
		reader.expectStatus(http.StatusNotFound, "gone", "forged", "renamed")
		reader.expectStatus(http.StatusServiceUnavailable, "pending")
	}
}

func TestMirrorsRefuseWhatIsHomesToDo(t *testing.T) {
	t.Parallel()
	home := rig.StartHome(t)
	mirror := home.StartMirror("shelter", false)
	serve := func(data string, flags ...string) rig.Result {
		return rig.Run(t, rig.HomeServer, append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--tls-listen", "127.0.0.1:0"}, flags...)...)
	}
	expectRefusal(t, mirror.Run("invite", "camp"), 1, "holds a mirror", "on the home server")
	expectRefusal(t, mirror.Run("takedown", "camp"), 1, "holds a mirror", "on the home server")
	expectRefusal(t, home.Run("invite", "camp", "--private"), 2, "for a mirror", "--role mirror")
	expectRefusal(t, serve(t.TempDir(), "--site", "camp"), 1, "what a mirror carries", "--join")
	expectOutput(t, serve(t.TempDir(), "--join", home.Invite("camp")), 1, "site", "mirror")
	invite := home.Invite("other", "--role", "mirror")
	home.Stop()
	expectRefusal(t, serve(home.Data, "--join", invite), 1, "a home of its own", "another directory")
}
