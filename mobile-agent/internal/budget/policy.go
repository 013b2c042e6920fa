package budget

import (
	"math"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// Class is a kind of traffic. The classes are listed in the order in which they run out.
type Class uint8

// A budget is a reserve, which only the last three classes may use, and a pool for all.
const (
	// Video is the media of streams, their sound included.
	Video Class = iota
	// Requests are the files that are sent only because a reader asked, and their previews.
	Requests
	// Uploads are the other files that are neither small nor urgent.
	Uploads
	// Changes are small changes of files, and the control channel to home that announces them.
	Changes
	// Feeds are the lines of feeds, and the sessions with neighbors.
	Feeds
	// Urgent are the files that the publisher calls so.
	Urgent
	classCount
)

const (
	// smallChange is the most bytes that a small change has to send.
	smallChange = 256_000
	// Readers' requests get what video leaves of audienceShare, and each day at least that day's part of requestShare.
	audienceShare, requestShare Percent = 60, 15
	// audienceMargin is the end of the pool, which video and requests leave to the publisher's own
	// files. It shrinks as the days pass.
	audienceMargin Percent = 5

	// A month's share comes day by day, headStart days ahead. Of what has been saved up, one day
	// may use no more than dayCap of the share.
	headStart         = 2
	dayCap    Percent = 25

	unlimited = math.MaxInt64
)

// ClassOf returns the class of a file, of which so many bytes are still to send.
func ClassOf(bytes int64, urgent, onDemand bool) Class {
	switch {
	case urgent:
		return Urgent
	case onDemand:
		return Requests
	case bytes <= smallChange:
		return Changes
	}
	return Uploads
}

// Standing is the limits and what has been spent of them at one moment. Its methods are the
// budget's policy, and depend on nothing else.
//
// Spending only ever closes a class, and time opens it only on the hour. So nothing flickers.
type Standing struct {
	Settings
	Now time.Time
	// Month includes Today.
	Today, Month state.Spending
}

// Within returns what has been spent in the present period of an allowance.
func (s Standing) Within(a Allowance) state.Spending {
	if a.Monthly {
		return s.Month
	}
	return s.Today
}

// Resets returns when the budget's next period begins.
func (s Standing) Resets() time.Time {
	_, until := s.Budget.span(s.Now)
	return until
}

// LiveLimit is how much live may use in a whole period before video stops.
func (s Standing) LiveLimit() int64 { return s.LiveShare.of(s.Budget.Bytes) }

// Room returns how many bytes a class may spend now. The class is held back if that is 0.
func (s Standing) Room(class Class) int64 {
	room := int64(unlimited)
	if s.Budget.Bytes > 0 {
		r := s.reserve()
		room = min(s.fromPool(class, r)+r.room[class], s.left())
	}
	if class == Requests {
		room = min(room, s.pullRoom())
	}
	return room
}

// left is what has not been spent of the budget.
func (s Standing) left() int64 { return max(s.Budget.Bytes-s.Within(s.Budget).Total, 0) }

// fromPool returns how much a class may spend without touching the reserve.
func (s Standing) fromPool(class Class, r reserve) int64 {
	pool := s.left() - r.kept
	if class == Video || class == Requests {
		days, daysLeft := s.days()
		pool -= audienceMargin.of(s.Budget.Bytes) * daysLeft / days
	}
	return max(min(pool, s.shareRoom(class)), 0)
}

// shareRoom returns what is left for now of the share of a class whose traffic an audience causes.
func (s Standing) shareRoom(class Class) int64 {
	part := func(share Percent, used func(state.Spending) int64) int64 {
		return s.spread(Allowance{share.of(s.Budget.Bytes), s.Budget.Monthly}, used)
	}
	switch class {
	case Video:
		return part(s.LiveShare, liveBytes)
	case Feeds:
		return part(s.LiveShare, feedBytes)
	case Requests:
		days, _ := s.days()
		least := Allowance{Bytes: requestShare.of(s.Budget.Bytes) / days}
		return max(part(audienceShare, audienceBytes), s.spread(least, pulledBytes))
	}
	return unlimited
}

// pullRoom returns what is left for now of the pull limit.
func (s Standing) pullRoom() int64 {
	switch {
	case s.Pull.Bytes == 0:
		return unlimited
	case s.Pull.Monthly:
		return s.spread(s.Pull, pulledBytes)
	}
	return max(s.Pull.Bytes-s.Today.Pulled, 0)
}

// spread returns what is left for now of an allowance that is released step by step. A day's
// allowance is half there at midnight, and gains a sixth every six hours.
func (s Standing) spread(a Allowance, used func(state.Spending) int64) int64 {
	if !a.Monthly {
		sixths := int64(3 + s.Now.Hour()/6)
		return max(a.Bytes*sixths/6-used(s.Today), 0)
	}
	released := a.Bytes * int64(s.Now.Day()+headStart) / (daysInMonth(s.Now) + headStart)
	return max(min(released-used(s.Month), dayCap.of(a.Bytes)-used(s.Today)), 0)
}

func liveBytes(s state.Spending) int64     { return s.Live }
func feedBytes(s state.Spending) int64     { return s.Feeds }
func pulledBytes(s state.Spending) int64   { return s.Pulled }
func audienceBytes(s state.Spending) int64 { return s.Live - s.Feeds + s.Pulled }

// days returns how many the budget's period has, and how many of them are left, with today.
func (s Standing) days() (all, left int64) {
	if !s.Budget.Monthly {
		return 1, 1
	}
	all = daysInMonth(s.Now)
	return all, all - int64(s.Now.Day()) + 1
}

func daysInMonth(t time.Time) int64 {
	return int64(time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day())
}

// cost returns the counts by which some bytes of a class are recorded.
func (s Standing) cost(class Class, bytes int64) state.Spending {
	cost := state.Spending{Total: bytes}
	var fromReserve int64
	if s.Budget.Bytes > 0 {
		fromReserve = max(bytes-s.fromPool(class, s.reserve()), 0)
	}
	switch class {
	case Video:
		cost.Live = bytes
	case Requests:
		cost.Pulled = bytes
	case Changes:
		cost.ChangesReserve = fromReserve
	case Feeds:
		cost.Live = bytes
		cost.Feeds = bytes
		cost.FeedsReserve = fromReserve
	case Urgent:
		cost.UrgentReserve = fromReserve
	}
	return cost
}

// at returns how things will stand at a later time, if nothing more is spent.
func (s Standing) at(later time.Time) Standing {
	if later.Month() != s.Now.Month() {
		s.Month = state.Spending{}
	}
	if later.YearDay() != s.Now.YearDay() {
		s.Today = state.Spending{}
	}
	s.Now = later
	return s
}
