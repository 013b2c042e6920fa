package session

import (
	"errors"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
	"github.com/fieldcast/fieldcast/protocol"
)

// Report is how the link stands.
type Report struct {
	Online bool
	// Problem is why it is offline, or what home keeps refusing.
	Problem          error
	HomeURL, SiteURL string
	// Mirror names the one that stands in for home, or did so last, and MirrorURL is the site there.
	Mirror    protocol.Name
	MirrorURL string
	// Public says that it takes no private files.
	Public      bool
	Connections status.Connections
	// Governor says what is done about uploads, and why.
	Governor string
	// Arrived counts bytes at home that the state still has as pending.
	Arrived int64
	// Coming says that home lacks files which it expects from its mirrors.
	Coming bool
	// Inherited counts the files that only an earlier device had.
	Inherited int64
	// Queue is nil unless a session knows it.
	Queue []status.Queued
}

// Report returns how the link stands.
func (l *Link) Report() Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.report
}

func (l *Link) update(change func(*Report)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.report)
}

// noteOffline records why there is no session, and logs that if it is news.
func (l *Link) noteOffline(r *Report, cause error) {
	news := r.Problem == nil || r.Problem.Error() != cause.Error()
	r.Problem = cause
	if _, held := errors.AsType[*budget.Hold](cause); news && held {
		l.Log.Warn("offline to save the budget", "cause", cause)
	} else if news {
		l.Log.Warn("offline; trying again", "cause", cause)
	}
}
