package status

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/record"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// SendRecordings says what to do about recordings that only this computer has.
const SendRecordings = `readers can get them only while mobile-agent publish runs; ` +
	`to send them now, write on_demand = ["!recordings/"] in the rules, and publish the folder`

// quietFeed is how long a feed has to be without a line for that to be worth saying.
const quietFeed = time.Minute

// loadLive fills in what the state and the folder know about streams and feeds.
func (s *Status) loadLive(st *state.State) error {
	names, err := st.LiveNames()
	if err != nil {
		return err
	}
	s.PrivateNames = []protocol.Name{}
	for _, n := range names {
		if n.Private {
			s.PrivateNames = append(s.PrivateNames, n.Name)
		}
	}
	return s.loadRecordings(st)
}

// loadRecordings reads the folder itself, since a stream can be recorded while nothing scans that.
func (s *Status) loadRecordings(st *state.State) error {
	scanned, err := st.ScannedRecordings()
	if err != nil {
		return err
	}
	for _, r := range record.List(s.Folder) {
		sent, known := scanned[r.Name]
		if !sent {
			s.UnsentRecordings.add(r.Size)
		}
		if !known {
			s.OnlyHere.add(r.Size)
		}
	}
	losses, err := st.LostRecordings()
	for _, loss := range losses {
		s.Faults = append(s.Faults, fmt.Sprintf("%s: recordings gave way to the disk limit before home had them, and are lost (%s): %s",
			loss.Stream, Pending{loss.Files, loss.Bytes}, record.LossRemedy))
	}
	return err
}

func (p *Pending) add(size int64) {
	p.Files++
	p.Bytes += size
}

// describe says in one line how a stream or a feed does.
func describe(l live.Status) string {
	via := "no neighbor server is reachable"
	if l.Held != "" {
		via = "held back by the budget"
	} else if l.Neighbor != "" {
		via = fmt.Sprintf("%s through %s, %d ms away", english.Plural(l.Viewers, "viewer", ""), l.Neighbor, l.RoundTrip)
	}
	if l.Nearby > 0 {
		via += fmt.Sprintf("; %d on the local network", l.Nearby)
	}
	if quiet := time.Duration(l.Quiet) * time.Second; l.Kind == protocol.KindFeed && quiet >= quietFeed {
		via += fmt.Sprintf("; no line for %s", quiet)
	}
	kind := string(l.Kind)
	if l.Private {
		kind = "private " + kind
	}
	if l.Recording {
		kind += ", recorded"
	}
	return fmt.Sprintf("%s (%s): %s", l.Name, kind, via)
}
