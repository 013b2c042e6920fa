package suite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

func TestBadOptionsNameTheirCause(t *testing.T) {
	slow := filepath.Join(t.TempDir(), "slow.up")
	if err := os.WriteFile(slow, []byte("1000\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for cause, options := range map[string]Options{
		"choose from link-a": {Scenarios: []string{"link-b"}},
		"missing.up":         {Traces: []string{"missing.up"}},
		"too slow":           {Traces: []string{slow}},
		"nothing to run":     {Scenarios: []string{paperName}, Only: []string{rsync}},
	} {
		options.Runs, options.Parallel = 1, 1
		if _, err := NewPlan(options); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAVerdictNamesWhatWasMissed(t *testing.T) {
	s := scenario{Scenario: linkmodel.LinkA()}
	for want, r := range map[string]row{
		"**target met**":                              {added: 20 * time.Millisecond, use: 0.9},
		"**target missed**: added p95 ≤ 20 ms":        {added: 21 * time.Millisecond, use: 0.9},
		"**target missed**: no frame lost, use ≥ 90%": {lost: 0.001, use: 0.89},
	} {
		if got := s.verdict(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
