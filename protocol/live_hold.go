package protocol

import "time"

// CodeHeld refuses a viewer of a source that its publisher's data budget has paused.
const CodeHeld Code = "held"

// maxHold bounds how long a server remembers a hold. The longest period of a budget is a month.
const maxHold = 32 * 24 * time.Hour

// Hold says that a source is not sent for now, to save its publisher's data budget.
type Hold struct {
	// Seconds is how long that would last at least, when the agent said so.
	Seconds int64 `json:"seconds"`
	// Until is the same moment in seconds since 1970. The agent's neighbor sets it by its own clock.
	Until int64 `json:"until"`
}

// Dated returns the hold as a neighbor keeps it, which has just heard of it from the agent.
func (h Hold) Dated(now time.Time) *Hold {
	h.Seconds = min(max(h.Seconds, 0), int64(maxHold/time.Second))
	h.Until = now.Unix() + h.Seconds
	return &h
}

// Paused returns the refusal for a viewer of s, a source of site, if it is held. Otherwise it returns nil.
func (s Source) Paused(site Site) error {
	if s.Held == nil {
		return nil
	}
	until := time.Unix(s.Held.Until, 0).UTC().Round(time.Minute).Format("2 January 15:04 MST")
	return Errorf(CodeHeld, "%s/%s is paused to save its publisher's data budget, at least until %s, and then starts again by itself", site, s.Name, until)
}
