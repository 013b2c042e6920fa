package status

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
)

// Conclude fills in Concerns, UpToDate and Summary from the rest. It is the one place that says whether all is well.
func (s *Status) Conclude() {
	s.Concerns = s.concerns()
	s.UpToDate = false
	switch {
	case !s.Running:
		s.Summary = "Not running"
	case !s.Online && s.Budget.Offline:
		s.Summary = "Offline to save the budget"
	case !s.Online:
		s.Summary = "Offline"
	case len(s.Concerns) > 0:
		s.Summary = "Needs attention: " + s.Concerns[0]
	case s.Folder == "":
		s.Summary = "No folder is being published"
	case s.Pending.Files > 0:
		s.Summary = "Uploading"
	case s.Scanning:
		s.Summary = "Reading the folder"
	case s.Resting > 0:
		s.Summary = english.Plural(s.Resting, "changed file waits", "changed files wait") + " under [every]"
	case s.Mirror != "":
		s.Summary = fmt.Sprintf("Home is out of reach, and the mirror %q is up to date", s.Mirror)
	case s.AwaitingMirrors:
		s.Summary = "Home lacks some files, and is waiting for them from its mirrors"
	case s.OnlyHere.Files > 0:
		s.Summary, s.UpToDate = "Up to date, except for what is sent only when a reader asks", true
	default:
		s.Summary, s.UpToDate = "Up to date", true
	}
}

// concerns names each part of the agent that is stuck, behind, or holding something. They go to
// the operator whenever they change, so none has a figure that changes all the time.
func (s *Status) concerns() []string {
	all := []string{}
	add := func(happened bool, text string) {
		if happened && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	add(s.Problem != "", s.Problem)
	add(s.Held.Files > 0, s.Held.String())
	add(s.HeldDeletions > 0, english.Plural(int(s.HeldDeletions), "deletion is", "deletions are")+" held")
	add(s.UnheardRevocations > 0, UnheardRevocations(s.UnheardRevocations))
	add(s.Paused, "uploads are paused in the console")
	add(s.SlowScan, "reading the folder is taking long, so changes may wait")
	if s.Changing.Files > 0 {
		add(true, s.Changing.String())
	}
	if len(s.Skipped) > 0 {
		add(true, fmt.Sprintf("%s left out, such as %s: %s", english.Plural(len(s.Skipped), "file is", "files are"), s.Skipped[0].Path, s.Skipped[0].Cause))
	}
	if len(s.Pictures.Withheld) > 0 {
		add(true, "files whose positions cannot be taken out are withheld from readers, such as "+string(s.Pictures.Withheld[0]))
	}
	for _, text := range slices.Concat(s.budgetConcerns(), s.Faults) {
		add(true, text)
	}
	for _, l := range s.Live {
		for _, warning := range l.Warnings {
			add(true, fmt.Sprintf("%s: %s", l.Name, warning))
		}
	}
	return all
}

// Changing are the files that have had no new version for a while since they changed, as they are still being written.
type Changing struct {
	Files int `json:"files"`
	// Examples are the first of them.
	Examples []string `json:"examples"`
}

// NewChanging takes their names.
func NewChanging(names []string) Changing {
	return Changing{len(names), append([]string{}, names[:min(len(names), mostExamples)]...)}
}

// String needs at least one file.
func (c Changing) String() string {
	if c.Files == 1 {
		return c.Examples[0] + " keeps changing, so its latest content is not published yet"
	}
	return c.Examples[0] + " and other files keep changing, so their latest content is not published yet"
}
