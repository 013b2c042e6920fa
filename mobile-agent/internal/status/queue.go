package status

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/protocol"
)

// QueueLength is how much of the queue a status holds.
const QueueLength = 50

// WaitsForBudget returns the reason of a file that the budget holds back.
func WaitsForBudget(hold *budget.Hold) string { return "waits for the budget until " + hold.When() }

// Queued is a file that home lacks.
type Queued struct {
	Path  protocol.Path `json:"path"`
	Bytes int64         `json:"bytes"`
	// Size is that of the whole file, or 0 while home is out of reach.
	Size   int64 `json:"size"`
	Urgent bool  `json:"urgent"`
	// Hurried says that it was made urgent in the console.
	Hurried bool   `json:"hurried"`
	Sending bool   `json:"sending"`
	Reason  string `json:"reason"`
	// Seconds is when it should have arrived, or 0 if nobody can tell.
	Seconds int64 `json:"seconds"`
}

// PrintQueue writes the queue for people.
func (s Status) PrintQueue(w io.Writer) error {
	if len(s.Queue) == 0 {
		_, err := fmt.Fprintln(w, "\nNo file is queued.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nArrives\tTo send\tState\tWhy\tFile")
	for _, q := range s.Queue {
		arrives, doing := "unknown", "waiting"
		if q.Seconds > 0 {
			arrives = fmt.Sprint("in ", time.Duration(q.Seconds)*time.Second)
		}
		if q.Sending {
			doing = "sending"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", arrives, humanize.Bytes(uint64(q.Bytes)), doing, q.Reason, cli.Printable(string(q.Path)))
	}
	if more := s.Pending.Files - int64(len(s.Queue)); more > 0 {
		fmt.Fprintf(table, "and %s more\n", humanize.Comma(more))
	}
	return table.Flush()
}
