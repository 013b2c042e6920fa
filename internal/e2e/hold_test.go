package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// backedUpField returns a site whose file notes/a.txt has become private since the backup.
func backedUpField(t *testing.T) (f *field, backup string) {
	f = &field{audience: audience{t, rig.StartHome(t)}, folder: t.TempDir()}
	f.agent = rig.Join(t, f.home.Invite("camp"))
	backup = t.TempDir()
	f.seed(tree{"index.html": []byte("hello"), "notes/a.txt": secretText})
	f.home.Run("backup", backup).OK(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes)})
	return f, backup
}

func TestRestoreHoldsASiteUntilItsAgentHasToldAll(t *testing.T) {
	t.Parallel()
	f, backup := backedUpField(t)
	expectOutput(t, f.restore(backup), 0, "held until its agent connects", "home-server release")
	f.expectStatus(http.StatusServiceUnavailable, "", "index.html", "notes/a.txt")
	stop := f.keepReading("notes/a.txt", func(r rig.Response) error {
		if r.Status == http.StatusOK {
			return os.ErrPermission
		}
		return nil
	})
	f.agent.Once(f.folder).OK(t)
	f.await(tree{"index.html": []byte("hello")})
	stop()
	f.expectStatus(http.StatusNotFound, "notes/a.txt")
}

func TestANewDeviceDoesNotReleaseTheFilesOfTheOldOne(t *testing.T) {
	t.Parallel()
	f, backup := backedUpField(t)
	f.restore(backup).OK(t)
	invite := f.home.Run("invite", "camp")
	expectOutput(t, invite, 0, "held after a restore")
	folder := t.TempDir()
	writeTree(t, folder, tree{"index.html": []byte("new")})
	f.agent = rig.Join(t, invite.OK(t))
	expectOutput(t, f.agent.Once(folder), 3, "serves nothing of the site", "home-server release")
	f.agent.Publish(folder)
	f.awaitStatus("the hold", func(s rig.Status) bool { return strings.Contains(s.Problem, "restored from a backup") })
	f.expectStatus(http.StatusServiceUnavailable, "notes/a.txt")

	// Undoing a takedown is no word on the hold.
	f.home.Run("takedown", "camp").OK(t)
	f.home.Run("takedown", "camp", "--undo").OK(t)
	if !strings.Contains(f.home.Run("list").OK(t), "held") {
		t.Error("the site is no longer held")
	}
	expectOutput(t, f.home.Run("release", "camp"), 0, "camp is served")
	f.await(tree{"index.html": []byte("new"), "notes/a.txt": secretText})
	f.awaitStatus("the release", func(s rig.Status) bool { return s.UpToDate })
	expectRefusal(t, f.home.Run("release", "camp"), 1, "no site is held", "home-server list")
}

func TestRestoreKeepsLaterTakedownsAndVoidsPhonesLinks(t *testing.T) {
	t.Parallel()
	f, backup := backedUpField(t)
	_, token, _ := strings.Cut(f.home.Invite("anna", "--role", "camera"), "#")
	f.home.Run("backup", backup).OK(t)
	f.home.Run("takedown", "camp").OK(t)
	rig.Eventually(t, "home has acted", func() bool { return len(f.home.Events("taken down")) > 0 })
	f.home.Stop()
	replaceCatalog(f.home.Data, nil)
	expectOutput(t, f.home.Run("restore", backup, "--no-hold"), 0, "the site camp is taken down")
	f.home.Restart()
	f.expectStatus(http.StatusGone, "index.html")
	offer := strings.NewReader("v=0\r\n")
	if status := post(f.home.URL+"/_/whip/anna", offer, "Authorization", "Bearer "+token, "Content-Type", "application/sdp"); status != http.StatusForbidden {
		t.Errorf("the phone's link is answered with %d", status)
	}
}
