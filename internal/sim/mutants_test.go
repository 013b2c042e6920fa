package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutants = flag.Bool("mutants", false, "show that the simulation fails without each of some safeguards")

// Each safeguard is a piece of production code, and what stands there without it.
var safeguards = map[string]struct{ file, with, without string }{
	"a piece is synced":                  {"internal/disk/disk.go", "errors.Join(t.file.Sync(), t.file.Close())", "t.file.Close()"},
	"its name is synced":                 {"internal/disk/disk.go", "return t.fs.SyncDir(filepath.Dir(name))", "return nil"},
	"a repeated entry is passed over":    {"home-server/internal/catalog/announce.go", "entry.Version.Counter <= counter", "false"},
	"END checks the digest":              {"home-server/internal/ingest/verify.go", "protocol.Digest(hash.Sum(nil)) == u.Digest", "true"},
	"readers never go back":              {"home-server/internal/catalog/entries.go", "AND (served IS NULL OR EXISTS", "AND (TRUE OR EXISTS"},
	"private files are left out":         {"home-server/internal/catalog/lookup.go", "NOT l.private AND NOT hidden", "NOT hidden"},
	"a copy or a move is held":           {"mobile-agent/internal/privacy/judge.go", "next.Digest != old.Digest && !old.Hold.Lasting()", "false"},
	"a companion is private":             {"mobile-agent/internal/folder/judge.go", " || r.Private.coversCompanion(name)", ""},
	"a backup is held":                   {"mobile-agent/internal/privacy/judge.go", `original != "" && !f.Confirmed`, `original != "" && false`},
	"lost rules stay in force":           {"mobile-agent/internal/privacy/rules.go", "!last.Protects()", "true"},
	"a new device asks what was private": {"mobile-agent/internal/session/compare.go", "case !due.NewEpoch:", "case true:"},
	"the agent starts from home's cursor": {"mobile-agent/internal/session/announcer.go", "case sent = <-a.cursor:",
		"case <-a.cursor:\nsent, _ = a.intake.State.Tell()"},
}

func TestSimulationFailsWithoutASafeguard(t *testing.T) {
	for name, s := range safeguards {
		t.Run(name, func(t *testing.T) {
			file := must(filepath.Abs(filepath.Join("..", "..", s.file)))
			source := string(must(os.ReadFile(file)))
			if strings.Count(source, s.with) != 1 {
				t.Fatalf("%s no longer has %q once", s.file, s.with)
			}
			if !*mutants {
				t.Skip("this builds a faulty program, and takes -mutants")
			}
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			check(os.WriteFile(mutant, []byte(strings.Replace(source, s.with, s.without, 1)), 0o644))
			check(os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": map[string]string{file: mutant}})), 0o644))
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-run", "^TestSimulation$", ".", "-seeds", "100").CombinedOutput()
			if failures := regexp.MustCompile(`--- FAIL: TestSimulation/seed_\d+`).FindAll(out, -1); len(failures) == 0 {
				t.Errorf("no seed has failed:\n%.2000s", out)
			} else {
				t.Logf("%d of 100 seeds have failed", len(failures))
			}
		})
	}
}
