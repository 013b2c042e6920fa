package rig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Event is one line of a program's log: its values by key, "msg" among them.
type Event map[string]string

var pair = regexp.MustCompile(`([^\s=]+)=("(?:[^"\\]|\\.)*"|\S*)`)

// Events returns, in order, the lines logged so far with any of these messages.
func (p *Process) Events(messages ...string) []Event { return ParseEvents(p.Stderr(), messages...) }

// ParseEvents is Process.Events for any text that log/slog's text handler wrote.
func ParseEvents(log string, messages ...string) []Event {
	var events []Event
	for line := range strings.Lines(log) {
		mentions := func(message string) bool { return strings.Contains(line, message) }
		if !strings.HasSuffix(line, "\n") || !slices.ContainsFunc(messages, mentions) {
			continue
		}
		event := Event{}
		for _, match := range pair.FindAllStringSubmatch(line, -1) {
			event[match[1]] = match[2]
			if text, err := strconv.Unquote(match[2]); err == nil {
				event[match[1]] = text
			}
		}
		if slices.Contains(messages, event["msg"]) {
			events = append(events, event)
		}
	}
	return events
}

// Int returns the number under key, or -1 if there is none.
func (e Event) Int(key string) int64 {
	n, err := strconv.ParseInt(e[key], 10, 64)
	if err != nil {
		return -1
	}
	return n
}
