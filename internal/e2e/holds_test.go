package e2e

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func (f *field) awaitHeld(files int) rig.Status {
	f.t.Helper()
	return f.awaitStatus("the held files", func(s rig.Status) bool { return s.Held.Files == files && s.Pending.Files == 0 })
}

func (f *field) awaitFault(text string) {
	f.t.Helper()
	rig.Eventually(f.t, "the operator hears that "+text, func() bool { return strings.Contains(f.home.Run("status", "camp").Stdout, text) })
}

func TestARenamedPrivateFolderIsHeldForAllToSeeUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.write(tree{".fieldcast.toml": []byte(privateNotes), "index.txt": []byte("hello"), "notes/names.txt": secretText})
	lan := rig.FreeAddress(t)
	publisher := f.agent.Publish(f.folder, "--lan", lan)
	f.awaitFreshness("index.txt", "current")
	f.awaitStatus("that all is well", func(s rig.Status) bool { return s.UpToDate })

	f.rename("notes", "notes 2026")
	if s := f.awaitHeld(1); s.UpToDate {
		t.Errorf("status says %+v", s)
	}
	f.awaitFreshness("index.txt", "unconfirmed")
	f.awaitFault("1 file is held")
	f.expectStatus(http.StatusNotFound, "notes 2026/names.txt", "notes 2026/")
	if r := rig.Get("http://" + lan + "/camp/notes%202026/names.txt"); r.Status != http.StatusNotFound {
		t.Errorf("the local network gets %d", r.Status)
	}
	expectOutput(t, f.agent.Run("status"), 0, "notes 2026/names.txt", "the private notes/", "mobile-agent confirm")
	expectOutput(t, f.agent.Run("publish", f.folder, "--dry-run"), 0, "Held: notes 2026/names.txt", "Would be public: 1 file")
	if !strings.Contains(publisher.Stderr(), "mobile-agent confirm") {
		t.Errorf("the log says:\n%s", publisher.Stderr())
	}

	expectRefusal(t, f.agent.Run("confirm", "index.txt"), 1, "nothing is held", "status")
	expectOutput(t, f.agent.Run("confirm"), 0, "Released 1 file")
	f.await(tree{"notes 2026/names.txt": secretText})
	f.awaitFreshness("index.txt", "current")
	expectOutput(t, f.agent.Run("confirm"), 0, "No file is held")
}

func TestAGeneratorWipesTheRules(t *testing.T) {
	t.Parallel()
	f := newField(t)
	rules, built := []byte("private = ['admin.txt']\nignore = ['*.map']"), tree{"page.txt": []byte("first"), "admin.txt": secretText, "app.map": []byte("sources")}
	f.write(tree{".fieldcast.toml": rules})
	f.seed(built)
	f.remove(".fieldcast.toml")
	built["page.txt"] = []byte("second")
	f.write(built)
	expectOutput(t, f.agent.Once(f.folder), 3, "2 files are held", "mobile-agent confirm")
	f.expect(tree{"page.txt": built["page.txt"]})
	f.expectStatus(http.StatusNotFound, "admin.txt", "app.map")
	expectOutput(t, f.agent.Run("status"), 0, ".fieldcast.toml is gone", "--rules")

	outside := filepath.Join(t.TempDir(), "rules.toml")
	expectRefusal(t, f.agent.Once(f.folder, "--rules", outside), 1, "--rules", "create it")
	must(0, os.WriteFile(outside, rules, 0o644))
	f.agent.Once(f.folder, "--rules", outside).OK(t)
	f.agent.Once(f.folder).OK(t)
	f.expectStatus(http.StatusNotFound, "admin.txt", "app.map")

	f.write(tree{".fieldcast.toml": []byte("private = ['page.txt']")})
	expectRefusal(t, f.agent.Once(f.folder), 1, "differs from", "remove the other")
	f.remove(".fieldcast.toml")
	must(0, os.Remove(outside))
	expectOutput(t, f.agent.Once(f.folder), 3, "are held")
	f.agent.Run("confirm").OK(t)
	f.agent.Once(f.folder).OK(t)
	f.expect(built)
}

func TestADamagedStateNamesItsRemedyWhichLeaksAndLosesNothing(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "page.txt": []byte("stays"), "old.txt": []byte("goes"), "notes/names.txt": secretText})
	f.rename("notes/names.txt", "names.txt")
	expectOutput(t, f.agent.Once(f.folder), 3, "names.txt")

	state := filepath.Join(f.agent.State, "state.db")
	damaged := must(os.ReadFile(state))
	copy(damaged[100:], bytes.Repeat([]byte{0xff}, 3000))
	must(0, os.WriteFile(state, damaged, 0o600))
	for _, r := range []rig.Result{f.agent.Once(f.folder), f.agent.Run("status")} {
		expectOutput(t, r, 1, state+" is damaged", "move state.db")
	}

	must(0, os.Remove(state))
	f.remove("old.txt")
	f.write(tree{"names.txt": append(slices.Clone(secretText), "and more"...)})
	expectOutput(t, f.agent.Once(f.folder), 3, "names.txt", "private at home")
	f.expectStatus(http.StatusNotFound, "names.txt")
	// The new state has never heard of the file that was deleted meanwhile, so it asks before it takes that off the site.
	f.expect(tree{"page.txt": []byte("stays"), "old.txt": []byte("goes")})
	f.agent.Run("confirm").OK(t)
	expectOutput(t, f.agent.Once(f.folder), 3, "1 deletion is held")
	f.agent.Once(f.folder, "--confirm-deletions").OK(t)
	f.expectStatus(http.StatusNotFound, "old.txt")
}

func TestTheFirstPublishSaysWhatAnyoneCanReadAndAsksOnATerminal(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"a.txt": []byte("one"), "b.txt": []byte("two"), "private/names.csv": secretText, ".fieldcast.toml": []byte("private = ['/home/me/notes']")}
	f.write(files)
	// script gives a command a terminal, on which it types its own input.
	onTerminal := func(agent *rig.Agent, typed, flags string) rig.Result {
		command := rig.Binary(t, rig.MobileAgent) + " publish " + f.folder + " --once --listen 127.0.0.1:0 --state " + agent.State + flags
		return rig.StartBinary(t, nil, "sh", "-c", `echo "$0" | "$1" --quiet --return --command "$2" /dev/null`, typed, rig.Need(t, "script"), command).Result()
	}
	expectOutput(t, onTerminal(f.agent, "", ""), 1, "Anyone will be able to read 2 files", "matches no file", "[y/N]", "nothing was made public")
	f.expectStatus(http.StatusNotFound, "a.txt")
	expectOutput(t, onTerminal(f.agent, "y", ""), 0, "Anyone will be able to read 2 files")
	f.expect(tree{"a.txt": files["a.txt"]})
	f.expectStatus(http.StatusNotFound, "private/names.csv", "private/")
	if r := onTerminal(f.agent, "", ""); r.Code != 0 || strings.Contains(r.Stdout, "Anyone") {
		t.Errorf("the second publish: %+v", r)
	}
	if r := onTerminal(rig.Join(t, f.home.Invite("ship")), "", " --yes"); r.Code != 0 || !strings.Contains(r.Stdout, "read 2 files") || strings.Contains(r.Stdout, "[y/N]") {
		t.Errorf("with --yes: %+v", r)
	}
	expectOutput(t, rig.Join(t, f.home.Invite("desk")).Once(f.folder), 0, "anyone will be able to read 2 files")
}

func TestSafeToDeleteAsksHomeOrSaysHowOldItsKnowledgeIs(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte("keep = ['*']"), "sound.bin": noise("sound", 5000), "lost.bin": noise("lost", 7000)})
	for _, p := range piecesOf(t, f.home) {
		if p.size == 7000 {
			p.replace(noise("rot", 7000))
		}
	}
	expectOutput(t, f.home.Run("check"), 3, "lost.bin")
	r := f.agent.Run("status", "--safe-to-delete")
	expectOutput(t, r, 0, "Home has just confirmed", "lacks 1 other file")
	if strings.TrimSpace(r.Stdout) != f.name("sound.bin") {
		t.Errorf("it lists %q", r.Stdout)
	}
	f.home.Stop()
	expectOutput(t, f.agent.Run("status", "--safe-to-delete"), 0, "Home cannot be asked now", time.Now().Format("2006"), "may have lost files since")
}

func TestAFileThatIsNeverLeftAloneIsStaleAndNamed(t *testing.T) {
	t.Parallel()
	inVirtualTime(t, func(f *virtualField) {
		first := noise("rows", 100_000)
		f.write("cases.db", first)
		f.expect(5*time.Second, "cases.db", first, "current")
		// It grows too fast for a log, so none of its states is taken for a version.
		var last []byte
		for i := range 150 {
			last = noise("rows", 100_000+(i+1)*20_000)
			f.write("cases.db", last)
			time.Sleep(100 * time.Millisecond)
		}
		f.expect(0, "cases.db", first, "stale")
		if s := f.status(); s.UpToDate || !slices.Equal(s.Changing.Examples, []string{"cases.db"}) {
			t.Errorf("status says %+v", s)
		}
		f.expect(time.Minute, "cases.db", last, "current")
	})
}

func TestStatusCountsWhatOnlyThisComputerHas(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.write(tree{".fieldcast.toml": []byte("on_demand = ['raw/']"), "raw/a.bin": noise("a", 2000), "page.txt": []byte("sent")})
	expectOutput(t, f.agent.Once(f.folder), 0, "only on this computer")
	expectOutput(t, f.agent.Run("status"), 0, "Only here", "1 file, 2.0 kB")
}

func TestAPrivateFileThatReplacesOneOnItsWayIsNotSentInItsName(t *testing.T) {
	t.Parallel()
	inVirtualTime(t, func(f *virtualField) {
		secret := noise("secret", 3_000_000)
		f.write("private/film.bin", secret)
		time.Sleep(time.Minute)
		f.uplink.Shape(50_000, 10*time.Millisecond)
		f.write("film.bin", noise("public", 2_000_000))
		time.Sleep(5 * time.Second)
		read := make(chan rig.Response)
		go func() { read <- f.get("film.bin") }()
		time.Sleep(5 * time.Second)
		f.save("film.bin", secret) // No notice tells the agent.
		if body := (<-read).Body; len(body) == 0 || bytes.Equal(body[len(body)-64:], secret[len(body)-64:len(body)]) {
			t.Errorf("a reader got %d bytes, which are none, or end in private ones", len(body))
		}
	})
}

func TestAnOldCopyOfTheStateBringsNoRevokedLinkBack(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{"private/names.txt": secretText})
	link := f.agent.Run("share", "private/names.txt").OK(t)
	old := rig.NewAgent(t)
	rig.Eventually(t, "the agent has ended", func() bool { return !f.agent.Status().Running })
	must(0, os.CopyFS(old.State, os.DirFS(f.agent.State)))
	if r := rig.Get(link); r.Status != http.StatusOK {
		t.Fatalf("the link is answered with %d", r.Status)
	}
	f.agent.Run("share", "--revoke", link).OK(t)
	rig.Eventually(t, "the agent has ended", func() bool { return !f.agent.Status().Running })
	old.Run("share", "private/names.txt").OK(t) // Home has heard all of the old copy's links by then.
	if r := rig.Get(link); r.Status != http.StatusNotFound {
		t.Errorf("the revoked link is answered with %d", r.Status)
	}
}
