package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

func withdrawnAt(a audience) []string {
	var status struct{ Withdrawn []string }
	must(0, json.Unmarshal([]byte(a.home.Run("status", "camp", "--json").OK(a.t)), &status))
	return status.Withdrawn
}

func TestWhatOnlyAMirrorHeardWithdrawnStaysWithdrawn(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	files := tree{"deleted": []byte("a"), "hidden": []byte("b"), "private": []byte("c"), "reopened": []byte("d"), "untouched": []byte("e")}
	withdrawn := []string{"deleted", "hidden", "private", "reopened"}
	for _, path := range files.paths() {
		site.publish(path, files[path])
	}
	shelter := audience{t, atHome.home.StartMirror("shelter", false)}
	other := audience{t, atHome.home.StartMirror("other", false)}
	shelter.await(files)
	other.await(files)
	rogue := rawRedeem(t, atHome.home, "rogue", protocol.RoleMirror)
	other.home.Kill()
	atHome.home.Kill()

	site.moveTo(mirrorServer(shelter.home))
	deletion := site.deletionEntry("deleted")
	site.sendAnnounce(site.signed(deletion, site.privateEntry("private", files["private"]), site.privateEntry("reopened", files["reopened"])))
	site.publish("reopened", []byte("a thief's"))
	hide := &protocol.Hide{Paths: map[protocol.Path]protocol.Version{"hidden": site.entry("hidden", nil).Version}}
	hide.Sign("camp", site.dialer.Identity)
	site.send(hide)
	shelter.awaitGone("hidden")
	shelter.home.Kill()

	atHome.home.Restart()
	atHome.home.Run("revoke", "camp").OK(t)
	other.home.Restart()
	shelter.home.Restart()
	everywhere := []audience{atHome, shelter, other}
	for _, a := range everywhere {
		a.awaitGone(withdrawn...)
		a.await(tree{"untouched": files["untouched"]})
	}
	if got := withdrawnAt(atHome); !slices.Equal(got, withdrawn) {
		t.Errorf("home names %q as withdrawn", got)
	}
	expectOutput(t, atHome.home.Run("list"), 0, "4 files withdrawn")
	rig.Eventually(t, "home logs it", func() bool { return strings.Contains(atHome.home.Stderr(), "no longer served") })

	successor := rawRedeem(t, atHome.home, "camp", protocol.RoleSite)
	if inherited := successor.connect().Inherited; inherited.Private != 4 {
		t.Errorf("a new device inherits %+v", inherited)
	}
	successor.send(&protocol.List{Inherited: true})
	for _, f := range rawExpect(successor, func(*protocol.Files) bool { return true }).Files {
		if f.Missing || f.Digest != sha256.Sum256(files[string(f.Path)]) || f.Private != slices.Contains(withdrawn, string(f.Path)) {
			t.Errorf("home lists %+v", f)
		}
	}

	// The new device speaks for one file, and the operator for two.
	successor.announce("hidden", files["hidden"])
	expectRefusal(t, atHome.home.Run("republish", "camp", "deleted", "untouched"), 1, "untouched", "status")
	expectOutput(t, atHome.home.Run("republish", "camp", "deleted", "reopened"), 0, "2 files")
	delete(files, "private")
	for _, a := range everywhere {
		a.await(files)
		a.expectStatus(http.StatusNotFound, "private")
	}

	// The same withdrawal changes nothing, and neither does one that the device has not signed.
	repeated := protocol.Withdrawal{Entry: deletion, Proof: site.offerOf(deletion).Proof}
	forged := repeated
	forged.Path = "untouched"
	cancelled := protocol.Withdrawal{Entry: site.entry("private", nil), Cancelled: true}.Sealed("camp", rogue.dialer.Identity)
	for _, server := range []audience{atHome, other} {
		if server == other {
			rogue.server = mirrorServer(other.home)
		}
		rogue.linkTo(rogue.server)
		rogue.send(&protocol.IHave{Site: "camp", Grants: []protocol.Grant{site.grant}, Withdrawals: []protocol.Withdrawal{repeated, forged, cancelled}})
		rogue.awaitHandled()
		server.expect(files)
		server.expectStatus(http.StatusNotFound, "private")
	}
}

func TestANewLaptopDoesNotRepublishWhatTheOldOneWithdrewAtAMirror(t *testing.T) {
	t.Parallel()
	f := newField(t)
	shelter := audience{t, f.home.StartMirror("shelter", false)}
	files := tree{"index.html": []byte("hello"), "deleted.txt": []byte("a mistake"), "names.txt": []byte("some names")}
	f.write(files)
	publishing := f.agent.Publish(f.folder)
	shelter.await(files)
	f.awaitKnownMirrors(1)
	publishing.Stop()
	f.home.Kill()
	f.remove("deleted.txt")
	secret := []byte("more names")
	f.write(tree{".fieldcast.toml": []byte(`private = ["names.txt"]`), "names.txt": secret})
	expectOutput(t, f.agent.Once(f.folder), 3, "all but what is private")
	shelter.expectStatus(http.StatusNotFound, "deleted.txt", "names.txt")
	if digest := sha256.Sum256(secret); onMirrorsDisk(shelter.home, digest[:]) {
		t.Error("the agent has told a public mirror the digest of a private version")
	}

	f.home.Run("revoke", "camp").OK(t)
	f.home.Restart()
	f.awaitGone("deleted.txt", "names.txt")
	laptop, folder := rig.Join(t, f.home.Invite("camp")), t.TempDir()
	laptop.Run("fetch", folder).OK(t)
	expectTree(t, folder, files)
	expectOutput(t, laptop.Once(folder), 3, "2 files are held", "mobile-agent confirm")
	for _, a := range []audience{f.audience, shelter} {
		a.expect(tree{"index.html": files["index.html"]})
		a.expectStatus(http.StatusNotFound, "deleted.txt", "names.txt")
	}
}

func TestATrustedMirrorPassesOnTheDeletionOfAFileThatItNeverSaw(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	office := audience{t, atHome.home.StartMirror("office", true)}
	witness := rawRedeem(t, atHome.home, "witness", protocol.RoleMirror)
	site.moveTo(mirrorServer(office.home))
	deletion := site.deletionEntry("once public")
	deletion.Exposed = true
	site.sendAnnounce(site.signed(deletion, site.deletionEntry("never public")))
	witness.linkTo(mirrorServer(office.home))
	witness.send(&protocol.Summary{Site: "camp"})
	if told := rawExpect(witness, func(*protocol.IHave) bool { return true }).Offers; len(told) != 1 || told[0].Path != deletion.Path {
		t.Errorf("a public mirror is told of %+v", told)
	}
}

func TestAnEarlierVersionDoesNotUndoAHide(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	site.publish("list", []byte("names"))
	mirror := audience{t, atHome.home.StartMirror("shelter", false)}
	mirror.await(tree{"list": []byte("names")})
	earlier := site.entry("list", []byte("names"))
	site.send(&protocol.Hide{Paths: map[protocol.Path]protocol.Version{"list": site.entry("list", nil).Version}})
	site.sendAnnounce(site.signed(earlier))
	atHome.expectStatus(http.StatusNotFound, "list")
	mirror.awaitGone("list")
}

func TestARestoredHomeLearnsOfWithdrawalsFromAMirror(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	files := tree{"hidden": []byte("a"), "edited": []byte("b"), "untouched": []byte("c")}
	for _, path := range files.paths() {
		site.publish(path, files[path])
	}
	mirror := audience{t, atHome.home.StartMirror("shelter", false)}
	mirror.await(files)
	backup := t.TempDir()
	atHome.home.Run("backup", backup).OK(t)
	site.sendAnnounce(site.signed(site.privateEntry("edited", []byte("secret"))))
	site.send(&protocol.Hide{Paths: map[protocol.Path]protocol.Version{"hidden": site.entry("hidden", nil).Version}})
	mirror.awaitGone("hidden", "edited")

	(&field{audience: atHome}).restore(backup).OK(t)
	atHome.home.Run("revoke", "camp").OK(t)
	atHome.home.Restart()
	rig.Eventually(t, "home has heard", func() bool { return slices.Equal(withdrawnAt(atHome), []string{"edited", "hidden"}) })
}

func TestAPublicMirrorHearsNothingOfPrivateVersions(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	site.publish("list", []byte("public for now"))
	office := audience{t, atHome.home.StartMirror("office", true)}
	shelter := audience{t, atHome.home.StartMirror("shelter", false)}
	shelter.await(tree{"list": []byte("public for now")})
	secrets := [][]byte{[]byte("first secret"), []byte("second secret")}
	for _, secret := range secrets {
		site.publishPrivate("list", secret)
	}
	site.publish("last", []byte("last"))
	shelter.awaitGone("list")
	office.await(tree{"last": []byte("last")})
	rig.Eventually(t, "the trusted mirror has the file", func() bool { return onMirrorsDisk(office.home, secrets[1]) })

	// Nor does a mirror that joins later hear of them, from home or from the trusted one.
	late := audience{t, atHome.home.StartMirror("late", false)}
	rogue := rawRedeem(t, atHome.home, "rogue", protocol.RoleMirror)
	for _, mirror := range []audience{shelter, late} {
		mirror.await(tree{"last": []byte("last")})
		for _, secret := range secrets {
			if digest := sha256.Sum256(secret); onMirrorsDisk(mirror.home, digest[:]) {
				t.Errorf("a public mirror knows the digest of %q", secret)
			}
		}
	}
	rogue.linkTo(mirrorServer(office.home))
	rogue.send(&protocol.Summary{Site: "camp"})
	said := must(json.Marshal(rawExpect(rogue, func(m *protocol.IHave) bool { return len(m.Offers)+len(m.Withdrawals) > 0 })))
	if digest := protocol.Digest(sha256.Sum256(secrets[1])); bytes.Contains(said, []byte(digest.String())) || !bytes.Contains(said, []byte(`"list"`)) {
		t.Errorf("the trusted mirror says to a public one: %s", said)
	}
}
