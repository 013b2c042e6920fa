package budget

import (
	"fmt"
	"math"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// Hold says why a class of traffic may not go now.
type Hold struct {
	Class Class
	// Until is when it may go again, at the earliest.
	Until time.Time
	// sentence is for the publisher. It has no figure that changes while the hold lasts.
	sentence string
}

func (h *Hold) Error() string { return h.sentence }

// When is Until for people.
func (h *Hold) When() string { return h.Until.Format("2 January 15:04") }

var classNames = [classCount]string{Video: "video", Requests: "requests", Uploads: "uploads", Changes: "changes", Feeds: "feeds", Urgent: "urgent"}

func (c Class) String() string { return classNames[c] }

var consequences = [classCount]string{
	Video:    "nobody can watch video",
	Requests: "readers' requests wait",
	Uploads:  "large files wait",
	Changes:  "small changes wait, and the agent connects only for urgent files and withdrawals,",
	Feeds:    "nobody can read feeds",
	Urgent:   "urgent files wait",
}

// Hold returns why a class is held back, or nil if it may go.
func (s Standing) Hold(class Class) *Hold {
	if s.Room(class) > 0 {
		return nil
	}
	h := &Hold{Class: class, Until: s.reopens(class)}
	cause, flag := s.cause(class)
	consequence := consequences[class]
	if s.spent() {
		consequence = "only withdrawals travel"
	}
	h.sentence = fmt.Sprintf("%s, so %s until %s, unless publish gets a higher %s", cause, consequence, h.When(), flag)
	if class == Video && s.LiveShare == 0 && !s.spent() {
		h.sentence = "live has no share of the budget, so nobody can watch video, unless publish gets a higher --live-share"
	}
	return h
}

// Holds returns those of all classes that are held back.
func (s Standing) Holds() (holds []*Hold) {
	for class := range classCount {
		if h := s.Hold(class); h != nil {
			holds = append(holds, h)
		}
	}
	return holds
}

// spent reports whether nothing at all is left of the budget.
func (s Standing) spent() bool { return s.Budget.Bytes > 0 && s.left() == 0 }

// cause says which limit holds a class back, and which flag sets that limit.
func (s Standing) cause(class Class) (cause, flag string) {
	switch {
	case s.spent():
		return fmt.Sprintf("the budget of %s is spent", s.Budget), "--budget"
	case class == Requests && s.pullRoom() == 0:
		return fmt.Sprintf("readers have had what the pull limit of %s allows for now", s.Pull), "--pull-limit"
	case class == Video && s.shareRoom(class) == 0:
		return fmt.Sprintf("live has had what its %d%% of the budget of %s allows for now", s.LiveShare, s.Budget), "--live-share"
	case class == Requests && s.shareRoom(class) == 0:
		return fmt.Sprintf("readers have had what the budget of %s allows them for now", s.Budget), "--budget"
	case class <= Uploads:
		return fmt.Sprintf("the rest of the budget of %s is kept for what matters more", s.Budget), "--budget"
	}
	return fmt.Sprintf("the budget of %s has no more in reserve for now", s.Budget), "--budget"
}

// reopens returns the first hour of today, or else the first midnight, at which a class has room.
// If it never has, that is the end of the period.
func (s Standing) reopens(class Class) time.Time {
	year, month, day := s.Now.Date()
	for hour := s.Now.Hour() + 1; hour < 24; hour++ {
		t := time.Date(year, month, day, hour, 0, 0, 0, s.Now.Location())
		if t.After(s.Now) && s.at(t).Room(class) > 0 {
			return t
		}
	}
	for ahead := 1; ahead <= 31; ahead++ {
		t := time.Date(year, month, day+ahead, 0, 0, 0, 0, s.Now.Location())
		if s.at(t).Room(class) > 0 {
			return t
		}
	}
	return s.Resets()
}

// WaitEnds are the times until which readers' requests and large changes wait, in seconds since 1970,
// or 0. Unlike the waits themselves, they do not change as time passes.
type WaitEnds struct{ Requests, Changes int64 }

// WaitEnds returns those that hold now.
func (s Standing) WaitEnds() WaitEnds {
	end := func(class Class) int64 {
		if s.Room(class) > 0 {
			return 0
		}
		return s.reopens(class).Unix()
	}
	return WaitEnds{Requests: end(Requests), Changes: end(Uploads)}
}

// Waits returns what home is to tell readers.
func (s Standing) Waits() protocol.Waits {
	wait := func(end int64) int64 {
		if end == 0 {
			return 0
		}
		return int64(math.Ceil(time.Unix(end, 0).Sub(s.Now).Seconds()))
	}
	ends := s.WaitEnds()
	return protocol.Waits{Requests: wait(ends.Requests), Changes: wait(ends.Changes)}
}
