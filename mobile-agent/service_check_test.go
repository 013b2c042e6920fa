package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

func TestAServiceOnMacOSIsCheckedAndToldWhatToGrant(t *testing.T) {
	const folder = "/Users/ann/Documents/site"
	for name, c := range map[string]struct {
		status status.Status
		logged bool
		want   string
	}{
		"it works, though offline": {status.Status{Running: true, Folder: folder, Problem: "no route to home"}, true, "<nil>"},
		"it never starts":          {status.Status{Folder: folder}, false, "fieldcast-agent.err.log says why"},
		"it has no log":            {status.Status{Running: true, Folder: folder}, false, "let its user write in"},
		"the folder is denied":     {status.Status{Running: true, Folder: folder, Problem: "cannot read the folder " + folder}, true, "Full Disk Access"},
		"a subfolder is denied": {status.Status{Running: true, Folder: "/Users/ann",
			Skipped: []status.Skipped{{Path: "Documents", Cause: "operation not permitted"}}}, true, "Full Disk Access"},
	} {
		synctest.Test(t, func(t *testing.T) {
			check := serviceCheck{launchd, t.TempDir(), func(context.Context) (status.Status, error) { return c.status, nil }}
			if c.logged {
				if err := os.WriteFile(check.log(), []byte("listening"), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if got := fmt.Sprint(check.run(t.Context())); !strings.Contains(got, c.want) {
				t.Errorf("%s: got %s, want %q", name, got, c.want)
			}
		})
	}
}

func TestLaunchdLogsIntoTheStateDirectory(t *testing.T) {
	config := serviceConfig()
	adapt(config, launchd, "/Users/ann/state")
	if got := config.Option["LogDirectory"]; got != "/Users/ann/state" {
		t.Errorf("it logs into %v", got)
	}
}

func TestAServiceGetsTheFullPathOfItsRules(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	rules := filepath.Join(dir, "rules.toml")
	got, err := absoluteRules([]string{"--rules", "rules.toml", "--mode", "pull", "--rules=rules.toml"})
	if err != nil || !slices.Equal(got, []string{"--rules", rules, "--mode", "pull", "--rules=" + rules}) {
		t.Errorf("got %q, %v", got, err)
	}
}
