package budget

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
)

// Settings are the publisher's limits.
type Settings struct {
	// Budget is for all bytes, and LiveShare the part of it after which video stops.
	Budget    Allowance `json:"budget"`
	LiveShare Percent   `json:"live_share"`
	// Pull is for the files that are sent because a reader asked.
	Pull Allowance `json:"pull"`
}

var defaults = Settings{LiveShare: 50, Pull: Allowance{Bytes: 1e9}}

// Flags are the limits that a command was given. One that is nil stays as it was.
type Flags struct {
	Budget    *Allowance `json:"budget,omitempty"`
	LiveShare *Percent   `json:"live_share,omitempty"`
	Pull      *Allowance `json:"pull,omitempty"`
}

// Parse reads the values of --budget, --live-share and --pull-limit. An empty one was not given.
func Parse(total, liveShare, pull string) (Flags, error) {
	budget, badBudget := parseFlag[Allowance]("--budget", total)
	share, badShare := parseFlag[Percent]("--live-share", liveShare)
	limit, badLimit := parseFlag[Allowance]("--pull-limit", pull)
	return Flags{Budget: budget, LiveShare: share, Pull: limit}, cmp.Or(badBudget, badShare, badLimit)
}

func parseFlag[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](flag, text string) (*T, error) {
	if text == "" {
		return nil, nil
	}
	value := new(T)
	if err := P(value).UnmarshalText([]byte(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return value, nil
}

// with returns the settings as the flags change them.
func (s Settings) with(flags Flags) (Settings, error) {
	s.Budget = *cmp.Or(flags.Budget, &s.Budget)
	s.LiveShare = *cmp.Or(flags.LiveShare, &s.LiveShare)
	s.Pull = *cmp.Or(flags.Pull, &s.Pull)
	if flags.LiveShare != nil && s.Budget.Bytes == 0 {
		return s, errors.New("--live-share is a share of --budget: give that too")
	}
	return s, nil
}

// Remembered describes the limits that hold although the flags do not name them, apart from the defaults.
func (s Settings) Remembered(flags Flags) (limits []string) {
	if flags.Budget == nil && s.Budget.Bytes > 0 {
		limits = append(limits, fmt.Sprintf("the budget of %s is remembered; --budget none lifts it", s.Budget))
	}
	if flags.LiveShare == nil && s.Budget.Bytes > 0 && s.LiveShare != defaults.LiveShare {
		limits = append(limits, fmt.Sprintf("the live share of %d%% is remembered; --live-share changes it", s.LiveShare))
	}
	switch {
	case flags.Pull != nil || s.Pull == defaults.Pull:
	case s.Pull.Bytes == 0:
		limits = append(limits, "--pull-limit none is remembered; give that flag an amount to limit readers' requests again")
	default:
		limits = append(limits, fmt.Sprintf("the pull limit of %s is remembered; --pull-limit changes it", s.Pull))
	}
	return limits
}
