package pages

import (
	"strings"
	"testing"
	"time"
)

// Home has one wait for all changes, and is not told whether small and urgent ones still go.
func TestReadersAreNotPromisedSmallChangesWhileTheBudgetHoldsOthers(t *testing.T) {
	midnight := time.Date(2026, time.April, 4, 0, 0, 0, 0, time.UTC)
	for _, budget := range []Budget{{Changes: midnight}, {Changes: midnight, Requests: midnight.Add(time.Hour)}} {
		news := budget.news()
		if !strings.Contains(news, "changes until 4 Apr 2026, 00:00 UTC") || !strings.Contains(news, "may come sooner") || strings.Contains(news, "except") {
			t.Errorf("readers are told %q", news)
		}
	}
}
