package session

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/uplink"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// pagesInFlight keeps a long round trip busy, and leaves little ahead of a short message.
	pagesInFlight = 4
	// Compressed, a page takes about pageBytes on the wire, and an entry entryBytes and its path.
	pageBytes, entryBytes = 320, 56
)

// announcer tells a server every version after its cursor, as they come.
type announcer struct {
	conn         *channel.Conn
	uplink       *uplink.Uplink
	member       member.Member
	intake       *intake.Intake
	receipts     *receipts
	server       state.Server
	pull, listed bool
	// known are the counters that a mirror has already, and again the versions that home is to hear of
	// once more. Both are set before the first call of acknowledge.
	known []protocol.Range
	again []state.File
	// cursor holds home's latest cursor until run takes it.
	cursor chan int64
	// inherited says that home has files of which the state knows nothing.
	inherited atomic.Bool

	// acknowledged is owned by the caller of acknowledge.
	acknowledged int64
	// The versions up to told may be announced, and those up to hidden have been searched for private ones.
	told, hidden int64
	// said is what the last announcement has said of the whole site.
	said standing
}

// standing is what each announcement says of the whole site. A change of it is announced even without a new version.
type standing struct {
	positions, unconfirmed bool
	outdated               []protocol.Path
}

func standingOf(view intake.View) standing {
	return standing{positions: view.Rules.PublicPositions(), unconfirmed: view.InDoubt(), outdated: view.Outdated[:min(len(view.Outdated), protocol.MaxEntries)]}
}

func (s standing) equal(other standing) bool {
	return s.positions == other.positions && s.unconfirmed == other.unconfirmed && slices.Equal(s.outdated, other.outdated)
}

func newAnnouncer(conn *channel.Conn, up *uplink.Uplink, m member.Member, server state.Server, p *Publication, r *receipts) *announcer {
	return &announcer{conn: conn, uplink: up, member: m, server: server, intake: p.Intake, receipts: r, pull: p.Pull, listed: p.Listed, cursor: make(chan int64, 1), acknowledged: -1}
}

// acknowledge is called by one goroutine. Nothing is announced before its first call.
func (a *announcer) acknowledge(cursor int64, inherited bool) {
	if cursor == a.acknowledged {
		return
	}
	a.acknowledged = cursor
	a.inherited.Store(inherited)
	select {
	case <-a.cursor:
	default:
	}
	a.cursor <- cursor
}

// hide has home stop serving the files that have become private after a counter, whose
// announcements wait behind others. A mirror is always told so, since that is all that a public mirror may hear of them.
func (a *announcer) hide(after int64) error {
	last, err := a.intake.State.Counter()
	for a.hidden = max(a.hidden, after); a.hidden < last && err == nil; {
		var files []state.File
		files, err = a.intake.State.Hidden(a.hidden, last, a.inherited.Load() && !a.server.Public, protocol.MaxEntries)
		if len(files) == 0 {
			a.hidden = last
			break
		}
		m := &protocol.Hide{Paths: map[protocol.Path]protocol.Version{}}
		for _, file := range files {
			m.Paths[file.Path], a.hidden = file.Version, file.Version.Counter
		}
		// A mirror can pass on only what is signed. Home signs for itself.
		if a.server.Mirror {
			m.Sign(a.member.Grant.Site(), a.member.Identity())
		}
		err = a.conn.Send(m)
	}
	return err
}

// skips reports whether a mirror need not hear of a version, or must not.
func (a *announcer) skips(f state.File) bool {
	_, known := slices.BinarySearchFunc(a.known, f.Version.Counter, func(r protocol.Range, counter int64) int {
		return cmp.Compare(min(max(counter, r.Start), r.End()-1), counter)
	})
	return known || !a.server.Hears(f) || a.server.Public && f.Private && !f.Deleted
}

// page is the files of an ANNOUNCE.
type page struct {
	files []state.File
	size  int
	// through is the last counter that it deals with, and more says that others wait behind it.
	through int64
	more    bool
}

func (a *announcer) next(sent int64, rules *folder.Rules) (p page, err error) {
	var files []state.File
	for p.through, p.more = sent, true; p.more && len(files) == 0 && err == nil; {
		if files, err = a.intake.State.After(p.through, math.MaxInt64, protocol.MaxEntries); len(files) > 0 {
			p.through = files[len(files)-1].Version.Counter
		}
		p.more, files = len(files) == protocol.MaxEntries, slices.DeleteFunc(files, a.skips)
	}
	var fit int
	fit, p.size = fitting(files, a.uplink.Quantum())
	// What was recorded under earlier rules waits for the scan that makes it private, or deletes it.
	misjudged := func(f state.File) bool {
		return !f.Deleted && (!f.Private && rules.IsPrivate(f.Name) || rules.IsIgnored(f.Name))
	}
	if i := slices.IndexFunc(files[:fit], misjudged); i >= 0 {
		fit = i
	}
	if p.files = files[:fit]; fit < len(files) {
		if p.through, p.more = sent, true; fit > 0 {
			p.through = files[fit-1].Version.Counter
		}
	}
	if err == nil && p.through > max(sent, a.told) {
		a.told, err = a.intake.State.Tell()
	}
	return p, err
}

func (a *announcer) send(ctx context.Context, p page, view intake.View) error {
	a.said = standingOf(view)
	m := &protocol.Announce{Pull: a.pull, Listed: a.listed, More: p.more,
		Positions: a.said.positions, Unconfirmed: a.said.unconfirmed, Outdated: a.said.outdated}
	if a.server.Mirror {
		m.Through = p.through
	}
	for _, file := range p.files {
		file.OnDemand, file.Mirrored = !a.pull && view.Rules.IsOnDemand(file.Name), file.Mirrored && !a.server.Mirror
		file.Unlocated = file.NoPosition
		file.Exposed = a.server.Exposes(file)
		m.Entries = append(m.Entries, file.Entry)
	}
	if len(p.files) > 0 {
		m.Sign(a.member.Grant.Site(), a.member.Identity())
	}
	if err := a.uplink.Wait(ctx, p.size); err != nil {
		return err
	}
	if err := a.receipts.stamp(m); err != nil {
		return err
	}
	return a.conn.SendBulk(m)
}

// repeat tells home which of the versions that it lacks a mirror has.
func (a *announcer) repeat(ctx context.Context) (err error) {
	view, _ := a.intake.View()
	slices.SortFunc(a.again, func(f, g state.File) int { return f.Version.Compare(g.Version) })
	for len(a.again) > 0 && err == nil {
		fit, size := fitting(a.again[:min(len(a.again), protocol.MaxEntries)], a.uplink.Quantum())
		err, a.again = a.send(ctx, page{files: a.again[:fit], size: size, more: true}, view), a.again[fit:]
	}
	return err
}

// fitting returns how many files make a page of at most quantum bytes, unless that
// is 0, and the page's size. A page waits for its turn before it is written, so that
// no short message waits behind it.
func fitting(files []state.File, quantum int) (fit, size int) {
	for size = pageBytes; fit < len(files); fit++ {
		next := size + entryBytes + len(files[fit].Path)
		if fit > 0 && quantum > 0 && next > quantum {
			break
		}
		size = next
	}
	return fit, size
}

func (a *announcer) run(ctx context.Context) error {
	var sent int64
	select {
	case sent = <-a.cursor:
	case <-ctx.Done():
		return nil
	}
	if err := a.repeat(ctx); err != nil {
		return err
	}
	var inFlight []int64 // The last counter of each page.
	for toldAll := false; ctx.Err() == nil; {
		view, changed := a.intake.View()
		if len(inFlight) == pagesInFlight {
			if err := a.hide(sent); err != nil {
				return err
			}
		} else {
			asked, err := a.receipts.prepare()
			if err != nil {
				return err
			}
			p, err := a.next(sent, view.Rules)
			if err == nil && (p.more || a.server.Mirror) {
				err = a.hide(sent)
			}
			if err != nil {
				return err
			}
			moved := p.through > sent
			if p.more = p.more || !view.Known; moved {
				sent, inFlight = p.through, append(inFlight, p.through)
			}
			if moved || asked || toldAll == p.more || !a.said.equal(standingOf(view)) {
				if err := a.send(ctx, p, view); err != nil {
					return err
				}
				toldAll = !p.more
				continue
			}
		}
		select {
		case cursor := <-a.cursor:
			inFlight = slices.DeleteFunc(inFlight, func(last int64) bool { return last <= cursor })
		case <-changed:
		case <-a.receipts.wake:
		case <-ctx.Done():
		}
	}
	return nil
}
