// Package status is what the agent says of itself, to `status` and to the console.
package status

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Status is the output of `status --json`. Fields are added, never removed.
type Status struct {
	Site    protocol.Site `json:"site"`
	URL     string        `json:"url"`
	HomeURL string        `json:"home_url"`
	// LANURL is the site's address on the local network, with --lan.
	LANURL  string `json:"lan_url"`
	Folder  string `json:"folder"`
	Running bool   `json:"running"`
	Online  bool   `json:"online"`
	Paused  bool   `json:"paused"`
	// Mirror names the one that stands in for home, and MirrorURL is the site's address there.
	Mirror    protocol.Name `json:"mirror,omitempty"`
	MirrorURL string        `json:"mirror_url,omitempty"`
	// UpToDate says that home is as the folder is, and that nothing is stuck, behind or held. Summary says how things
	// stand in one line, and Concerns names all that needs attention. Conclude sets the three.
	UpToDate bool     `json:"up_to_date"`
	Summary  string   `json:"summary"`
	Concerns []string `json:"concerns"`
	Held     Held     `json:"held"`
	Changing Changing `json:"changing"`
	// OnlyHere is what waits for a reader to ask, or is a recording that no scan has found, so that
	// only this computer has it.
	OnlyHere Pending `json:"only_here"`
	// Lost are the files under keep that were delivered, and that neither home nor the folder has now.
	Lost []protocol.Path `json:"lost"`
	// AwaitingMirrors says that home lacks files which it expects from its mirrors.
	AwaitingMirrors bool `json:"awaiting_mirrors"`
	// SlowScan says that a scan has run for so long that changes may have gone unnoticed.
	SlowScan bool `json:"slow_scan"`
	// Scanning says that the folder may hold changes that Pending does not count yet.
	Scanning bool `json:"scanning"`
	// Problem says why the agent is offline, or cannot publish.
	Problem string  `json:"problem"`
	Pending Pending `json:"pending"`
	// Resting counts the changed files that wait for their time under [every], and are not yet pending.
	Resting       int    `json:"resting"`
	HeldDeletions int64  `json:"held_deletions"`
	HeldExample   string `json:"held_example"`
	// UnheardRevocations counts the links that are revoked here, and that home may still honour.
	UnheardRevocations int `json:"unheard_revocations"`
	// Inherited counts the files that home has from an earlier device, and the folder lacks.
	Inherited   int64       `json:"inherited"`
	Connections Connections `json:"connections"`
	// Governor says in plain words what is done about uploads, and why.
	Governor string        `json:"governor"`
	Live     []live.Status `json:"live"`
	Skipped  []Skipped     `json:"skipped"`
	// PrivateNames are those under which a stream or a feed is private unless a person says otherwise.
	PrivateNames []protocol.Name `json:"private_names"`
	// UnsentRecordings are those in the folder that no server has, whether or not a scan has found them.
	UnsentRecordings Pending `json:"unsent_recordings"`
	// Faults are those of the streams and feeds in the settings, and files and recordings that were lost.
	Faults   []string `json:"faults"`
	Pictures Pictures `json:"pictures"`
	// Queue is the first files, in the order in which they should arrive.
	Queue  []Queued `json:"queue"`
	Budget Budget   `json:"budget"`
	Uplink Uplink   `json:"uplink"`
}

// Uplink counts the bytes on the wire since the agent started.
type Uplink struct {
	// Live takes in the control channel, which goes first too.
	Live    int64 `json:"live_bytes"`
	Uploads int64 `json:"upload_bytes"`
	// Delay is the standing queue. It is measured only while uploads and live share the link.
	Delay *int64 `json:"queue_delay_ms"`
}

// Pending is what home has yet to acknowledge.
type Pending struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

func (p Pending) String() string {
	return english.Plural(int(p.Files), "file", "") + ", " + humanize.Bytes(uint64(p.Bytes))
}

// Inherited says what can be done about files from an earlier device.
func Inherited(files int64) string {
	return "home has " + english.Plural(int(files), "file", "") + " from an earlier device that this folder lacks: " +
		"`mobile-agent fetch FOLDER` brings them here, and `publish --confirm-deletions` deletes them"
}

// Connections are those that carry updates.
type Connections struct {
	Limit   int    `json:"limit"`
	Active  int    `json:"active"`
	Ceiling int    `json:"ceiling"`
	Reason  string `json:"reason"`
}

// Skipped is something in the folder that cannot be published.
type Skipped struct {
	Path  string `json:"path"`
	Cause string `json:"cause"`
}

// Stored returns what the state directory knows.
func Stored(m member.Member, st *state.State, ledger *budget.Ledger) (s Status, err error) {
	s = Status{Site: m.Grant.Site(), URL: m.SiteURL, HomeURL: m.HomeURL, Live: []live.Status{}, Skipped: []Skipped{}, Faults: []string{},
		Queue: []Queued{}, Budget: newBudget(ledger.Standing())}
	if s.Folder, err = st.Folder(); err != nil {
		return s, err
	}
	if s.UnheardRevocations, err = st.UnheardRevocations(); err != nil {
		return s, err
	}
	held, err := st.FirstHeld()
	if len(held) > 0 {
		s.HeldExample = string(held[0].Path)
	}
	if err = errors.Join(err, s.loadFiles(st), s.loadLost(st), s.loadLive(st)); err != nil {
		return s, err
	}
	debts, err := st.Debts(QueueLength)
	if err != nil {
		return s, err
	}
	reason := "waits for a connection to home"
	if hold := ledger.Standing().Hold(budget.Changes); hold != nil {
		reason = WaitsForBudget(hold)
	}
	for _, d := range debts {
		s.Queue = append(s.Queue, Queued{Path: d.Path, Bytes: d.Bytes, Reason: reason})
	}
	s.Pending.Files, s.Pending.Bytes, s.HeldDeletions, err = st.Pending()
	return s, err
}

// loadFiles fills in what the state knows about files that are not simply public and at home.
func (s *Status) loadFiles(st *state.State) error {
	holds, err := privacy.LoadHolds(st)
	if err != nil {
		return err
	}
	s.Held, s.Changing = newHeld(holds), NewChanging(nil)
	if s.OnlyHere.Files, s.OnlyHere.Bytes, err = st.OnlyHere(); err != nil {
		return err
	}
	rules, err := privacy.Remembered(holds.Rules)
	if err != nil {
		return err
	}
	return s.Pictures.load(st, &rules)
}

// OnlyHereWords words OnlyHere.
func (s Status) OnlyHereWords() string {
	return fmt.Sprintf("%s; home gets them only when a reader asks while publish runs", s.OnlyHere)
}
