package status

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/internal/cli"
)

// Print writes s for people.
func (s Status) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(label, format string, args ...any) {
		fmt.Fprintf(table, "%s\t%s\n", label, cli.Printable(fmt.Sprintf(format, args...)))
	}
	row("Site", "%s at %s", s.Site, s.URL)
	switch {
	case !s.Running:
		row("Agent", "not running; this is the last known state")
	case s.Budget.Offline && !s.Online:
		row("Agent", "offline to save the budget; withdrawals still travel")
	case s.Mirror != "":
		row("Agent", "home is out of reach; publishing to the mirror %q, at %s", s.Mirror, s.MirrorURL)
	case s.Online:
		row("Agent", "online")
	default:
		row("Agent", "offline, and trying to connect")
	}
	if s.Running && s.Online {
		row("State", "%s", s.Summary)
	}
	if s.Problem != "" && !slices.Contains(s.Budget.Notices, s.Problem) {
		row("Problem", "%s", s.Problem)
	}
	if s.Folder != "" {
		row("Folder", "%s", s.Folder)
	}
	if s.LANURL != "" {
		row("Nearby", "%s", s.LANURL)
	}
	pending := s.Pending.String()
	if s.Scanning {
		pending += "; still reading the folder"
	}
	if s.Resting > 0 {
		pending += "; " + english.Plural(s.Resting, "changed file waits", "changed files wait") + " under [every]"
	}
	row("Pending", "%s", pending)
	if s.OnlyHere.Files > 0 {
		row("Only here", "%s", s.OnlyHereWords())
	}
	if s.UnsentRecordings.Files > 0 && len(s.Live) == 0 {
		row("Recordings", "only this computer has %s; %s", s.UnsentRecordings, SendRecordings)
	}
	for _, name := range s.Changing.Examples {
		row("Changing", "%s keeps changing, and is published when it rests", name)
	}
	if s.Held.RulesLost != "" {
		row("Rules", "%s", s.Held.LostRules())
	}
	if s.Held.Files > 0 {
		row("Held", "%s; %s", s.Held, HowToRelease)
	}
	for _, file := range s.Held.Examples {
		row("Held", "%s: %s", file.Path, file.Reason)
	}
	if s.HeldDeletions > 0 {
		row("Held", "%s; if meant, confirm in the console, or run publish again with --confirm-deletions", english.Plural(int(s.HeldDeletions), "deletion", ""))
	}
	if s.UnheardRevocations > 0 {
		row("Links", "%s", UnheardRevocations(s.UnheardRevocations))
	}
	if s.Inherited > 0 {
		row("Inherited", "%s", Inherited(s.Inherited))
	}
	row("Traffic", "%s", s.Budget)
	for _, notice := range s.Budget.Notices {
		row("Budget", "%s", notice)
	}
	if s.Governor != "" {
		row("Governor", "%s", s.Governor)
	}
	if c := s.Connections; c.Reason != "" {
		row("Connections", "%d of %d in use (%s)", c.Active, c.Limit, c.Reason)
	}
	for _, l := range s.Live {
		row("Live", "%s", describe(l))
		for _, warning := range l.Warnings {
			row("Warning", "%s: %s", l.Name, warning)
		}
	}
	for _, fault := range s.Faults {
		row("Fault", "%s", fault)
	}
	for _, line := range s.Pictures.Lines() {
		row("Picture", "%s", line)
	}
	for _, skipped := range s.Skipped {
		row("Skipped", "%s: %s", skipped.Path, skipped.Cause)
	}
	return table.Flush()
}
