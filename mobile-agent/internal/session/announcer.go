package session

import (
	"context"
	"math"
	"slices"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/member"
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

// announcer tells home every version after home's cursor, as they come.
type announcer struct {
	conn   *channel.Conn
	uplink *uplink.Uplink
	member member.Member
	intake *intake.Intake
	pull   bool
	// cursor holds home's latest cursor until run takes it.
	cursor chan int64
}

func newAnnouncer(conn *channel.Conn, up *uplink.Uplink, m member.Member, p *Publication) *announcer {
	return &announcer{conn, up, m, p.Intake, p.Pull, make(chan int64, 1)}
}

// acknowledge is called by one goroutine.
func (a *announcer) acknowledge(cursor int64) {
	select {
	case <-a.cursor:
	default:
	}
	a.cursor <- cursor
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
	var inFlight []int64 // The last counter of each page.
	for toldAll := false; ctx.Err() == nil; {
		view, changed := a.intake.View()
		if len(inFlight) < pagesInFlight {
			files, err := a.intake.State.After(sent, math.MaxInt64, protocol.MaxEntries)
			if err != nil {
				return err
			}
			fit, size := fitting(files, a.uplink.Quantum())
			page := &protocol.Announce{Pull: a.pull, More: !view.Known || len(files) == protocol.MaxEntries || fit < len(files)}
			files = files[:fit]
			for _, file := range files {
				file.OnDemand = !a.pull && view.Rules.OnDemand.Match(file.Name, false)
				page.Entries, sent = append(page.Entries, file.Entry), file.Version.Counter
			}
			if len(files) > 0 {
				page.Sign(a.member.Grant.Site(), a.member.Identity())
				inFlight = append(inFlight, sent)
			}
			if len(files) > 0 || toldAll == page.More {
				if err := a.uplink.Wait(ctx, size); err != nil {
					return err
				}
				if err := a.conn.SendBulk(page); err != nil {
					return err
				}
				toldAll = !page.More
				continue
			}
		}
		select {
		case cursor := <-a.cursor:
			inFlight = slices.DeleteFunc(inFlight, func(last int64) bool { return last <= cursor })
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}
