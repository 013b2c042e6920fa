package e2e

import (
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestAnInviteSaysWhomItShutsOut(t *testing.T) {
	t.Parallel()
	f := newField(t)
	expectWarning := func(warning string, args ...string) {
		t.Helper()
		r := f.home.Run(append([]string{"invite"}, args...)...)
		if strings.Contains(r.OK(t), "\n") || !strings.Contains(r.Stderr, warning) || warning == "" && strings.Contains(r.Stderr, "shut") {
			t.Errorf("invite %q: want one line and the warning %q, got %+v", args, warning, r)
		}
	}
	expectWarning("", "ship")
	expectWarning("", "camp", "--role", "neighbor")
	expectWarning("the site camp has joined already. Using this invite will shut that device out", "camp")
	f.agent.Publish(f.folder)
	rig.Eventually(t, "the site is online", func() bool { return f.members()[0].Online })
	expectWarning("the site camp is online. Using this invite will shut that device out", "camp")
	f.home.StartMirror("shelter", false)
	expectWarning("the mirror shelter", "shelter", "--role", "mirror")
	f.home.StartNeighbor("local").Stop()
	expectWarning("the neighbor local", "local", "--role", "neighbor")
	expectWarning("", "anna", "--role", "camera")
	expectWarning("shuts out any phone", "anna", "--role", "camera")
	expectWarning("shut that phone out", "anna")
	f.home.Run("revoke", "camp").OK(t)
	expectWarning("", "camp")

	if onCluster(t) {
		return
	}
	f.home.Stop()
	up := rig.Start(t, rig.HomeServer, "up", "127.0.0.1", "--data", f.home.Data, "--listen", f.home.HTTP, "--tls-listen", f.home.TLS,
		"--neighbor-listen", rig.FreeAddress(t), "--rtc-listen", rig.FreeAddress(t))
	rig.Eventually(t, "up tells of the neighbor that it replaces", func() bool { return strings.Contains(up.Stderr(), "which shuts it out") })
}
