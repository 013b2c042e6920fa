package record

import (
	"log/slog"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// LossRemedy says how to keep recordings from being lost.
const LossRemedy = `raise publish --record-limit, or have them sent at once with on_demand = ["!recordings/"] and keep = ["recordings/"] in the rules`

// ReportLosses returns a Shelf's GaveWay, which counts and logs the recordings that no server had.
func ReportLosses(st *state.State, log *slog.Logger) func(Recording) {
	return func(r Recording) {
		lost, err := st.RecordingGaveWay(r.Stream, r.Name, r.Size)
		if lost {
			log.Warn("a recording gave way to the disk limit before home had it, and is lost: "+LossRemedy, "file", r.Name)
		}
		if err != nil {
			log.Warn("cannot note that a recording gave way to the disk limit", "file", r.Name, "cause", err)
		}
	}
}
