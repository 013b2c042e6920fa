package live

import (
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Audience is what a publisher says about who may watch.
type Audience string

// The audiences. With Unstated, a name keeps the audience that it had, and a new name is public.
const (
	Unstated Audience = "unstated"
	Private  Audience = "private"
	Public   Audience = "public"
)

// Request is what a publisher asks for. What people have decided about the name may overrule it.
type Request struct {
	Audience Audience
	Record   bool
	// Anew says that a person has just chosen Record, which ends the hold of the console's switch.
	// An encoder that only reconnects repeats an earlier choice.
	Anew bool
	// fromSettings says that the publisher is the agent itself, by settings.toml.
	fromSettings bool
}

// decide settles the audience and the recording of a source that is about to be published, and
// stores that before anybody can watch. The caller holds l.naming.
func (l *Live) decide(s *source) (recorded bool, err error) {
	request := s.request
	name, err := l.config.State.ChangeLiveName(s.Name, func(n *state.LiveName) error {
		if request.Audience != Unstated {
			n.Private = request.Audience == Private
		}
		reconfigured := !request.fromSettings && n.Overruled != nil && *n.Overruled != request.Record
		if s.Kind == protocol.KindStream && (request.Anew || reconfigured) {
			n.Switch, n.Overruled = nil, nil
		}
		return nil
	})
	if err != nil {
		return false, fmt.Errorf("cannot store who may watch %s: %w", s.Name, err)
	}
	s.Private = name.Private
	if name.Switch == nil || s.Kind != protocol.KindStream {
		return request.Record, nil
	}
	return *name.Switch, nil
}

// audienceWarning says how a source's audience may differ from what its publisher expects, or is "".
func (l *Live) audienceWarning(s *source) string {
	switch {
	case s.Private && s.request.Audience == Unstated && s.request.fromSettings:
		return "it stays private, because its name was private before: write private = true for it in settings.toml, or private = false to let anyone watch"
	case s.Private && s.request.Audience == Unstated:
		return "it stays private, because its name was private before: to let anyone watch, give --public, or add ?public to the encoder's address"
	case !s.Private && len(l.config.Links(s.Name)) > 0:
		return "it has private links, but is public now, so anyone can watch: revoke them, or go live in private"
	}
	return ""
}

// Declare takes all that settings.toml asks for, and when it was saved. A change since it was last read
// is a person's word: removing private = true makes the name public, and changing record ends the hold
// of a switch that was set earlier. A name that has left the file keeps its audience.
func (l *Live) Declare(requests map[protocol.Name]Request, saved time.Time) error {
	l.naming.Lock()
	defer l.naming.Unlock()
	known, err := l.config.State.LiveNames()
	if err != nil {
		return err
	}
	for _, n := range known {
		if _, declared := requests[n.Name]; declared || n.Declared == "" {
			continue
		}
		if _, err := l.config.State.ChangeLiveName(n.Name, undeclare); err != nil {
			return err
		}
	}
	for name, request := range requests {
		declare := func(n *state.LiveName) error {
			request.declare(n, saved)
			return nil
		}
		if _, err := l.config.State.ChangeLiveName(name, declare); err != nil {
			return err
		}
	}
	return nil
}

func undeclare(n *state.LiveName) error {
	n.Declared = ""
	return nil
}

func (r Request) declare(n *state.LiveName, saved time.Time) {
	if r.Audience == Private || Audience(n.Declared) == Private {
		n.Private = r.Audience == Private
	}
	if r.Record != n.DeclaredRecord && saved.UnixMilli() >= n.Switched {
		n.Switch, n.Overruled = nil, nil
	}
	n.Declared, n.DeclaredRecord = string(r.Audience), r.Record
}

// Share calls addLink unless a name is public, and keeps the name private from then on.
func (l *Live) Share(name protocol.Name, addLink func() error) error {
	l.naming.Lock()
	defer l.naming.Unlock()
	s := l.source(name)
	_, err := l.config.State.ChangeLiveName(name, func(n *state.LiveName) error {
		declared := Audience(n.Declared)
		switch {
		case s != nil && s.Private:
		case declared == Public || declared == Unstated && !n.Private:
			return fmt.Errorf("%s is public, so a link would keep nobody out: write private = true for it in settings.toml, and start publish again", name)
		case s != nil:
			return fmt.Errorf("%s is live in public, so a link would keep nobody out: start it again in private (--private, Private in the console, or ?private on the encoder's address), and then make the link", name)
		}
		n.Private = true
		return nil
	})
	if err != nil {
		return err
	}
	return addLink()
}

// source returns what is live under a name, or nil.
func (l *Live) source(name protocol.Name) *source {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sources[name]
}
