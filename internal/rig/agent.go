package rig

import (
	"encoding/json"
	"slices"
	"testing"
	"time"
)

// Agent is a state directory, on which it runs mobile-agent's commands.
type Agent struct {
	State string
	t     testing.TB
}

// NewAgent returns an agent that has not joined anything.
func NewAgent(t testing.TB) *Agent { return &Agent{t.TempDir(), t} }

// Join returns a new agent that has redeemed invite.
func Join(t testing.TB, invite string) *Agent {
	t.Helper()
	a := NewAgent(t)
	a.Run("join", invite).OK(t)
	return a
}

// Start runs a command in the background.
func (a *Agent) Start(args ...string) *Process {
	a.t.Helper()
	return Start(a.t, MobileAgent, slices.Concat(args, []string{"--state", a.State})...)
}

// Run runs a command to its end.
func (a *Agent) Run(args ...string) Result {
	a.t.Helper()
	return a.Start(args...).Result()
}

// Publish starts `publish` on a free port and waits until its console listens.
func (a *Agent) Publish(folder string, flags ...string) *Server {
	a.t.Helper()
	return startServer(a.t, nil, MobileAgent, append([]string{"publish", folder, "--state", a.State}, flags...), "--listen")
}

// Once runs `publish --once` to its end.
func (a *Agent) Once(folder string, flags ...string) Result {
	a.t.Helper()
	return a.Run(append([]string{"publish", folder, "--once", "--listen", anyPort}, flags...)...)
}

// Status is the part of `status --json` that scripts may rely on.
type Status struct {
	Site      string `json:"site"`
	URL       string `json:"url"`
	Running   bool   `json:"running"`
	Online    bool   `json:"online"`
	Problem   string
	Inherited int
	LANURL    string `json:"lan_url"`
	Mirror    string
	MirrorURL string `json:"mirror_url"`
	Faults    []string
	UpToDate  bool `json:"up_to_date"`
	Concerns  []string
	Held      struct{ Files int }
	Changing  struct{ Examples []string }
	OnlyHere  struct{ Files int } `json:"only_here"`
	Pictures  struct{ Located, Withheld, Unconvertible []string }
	Pending   struct {
		Files int   `json:"files"`
		Bytes int64 `json:"bytes"`
	} `json:"pending"`
	Governor    string `json:"governor"`
	Connections struct {
		Limit  int `json:"limit"`
		Active int `json:"active"`
	} `json:"connections"`
	Queue []struct {
		Path, Reason   string
		Sending        bool
		Bytes, Seconds int64
	}
	Budget struct {
		Resets      time.Time
		Used, Limit int64
		LiveUsed    int64 `json:"live_used"`
		UrgentOnly  bool  `json:"urgent_only"`
		Offline     bool
		Holds       []struct {
			What  string
			Until time.Time
		}
		Notices []string
	}
	Live []struct {
		Name      string `json:"name"`
		Viewers   int    `json:"viewers"`
		Neighbor  string `json:"neighbor"`
		Recording bool
		Warnings  []string
	} `json:"live"`
}

// Status runs `status --json`.
func (a *Agent) Status() Status {
	a.t.Helper()
	var status Status
	out := a.Run("status", "--json").OK(a.t)
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		a.t.Fatalf("status --json printed %q: %v", out, err)
	}
	return status
}
