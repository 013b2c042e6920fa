package browser

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
)

// faults collects what no page should do.
type faults struct {
	host     string
	expected []string

	mu   sync.Mutex
	seen []string
}

func newFaults(page string, expected []string) *faults {
	return &faults{host: hostOf(page), expected: expected}
}

func (f *faults) observe(event any) {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		text := e.ExceptionDetails.Text
		if thrown := e.ExceptionDetails.Exception; thrown != nil {
			text += " " + thrown.Description
		}
		f.add(text)
	case *runtime.EventConsoleAPICalled:
		if e.Type == runtime.ConsoleAPICalledTypeError {
			text := "console.error:"
			for _, arg := range e.Args {
				text += " " + arg.Description + string(arg.Value)
			}
			f.add(text)
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError {
			f.add(e.Entry.Text + " " + e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		if host := hostOf(e.Request.URL); host != "" && host != f.host {
			f.add("request to another host: " + e.Request.URL)
		}
	}
}

func (f *faults) add(fault string) {
	if slices.ContainsFunc(f.expected, func(part string) bool { return strings.Contains(fault, part) }) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen = append(f.seen, fault)
}

func (f *faults) list() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.seen)
}

// hostOf returns host:port, or nothing for data: and its like.
func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}
