package feed

import (
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// patience is how long a reader may take over one batch.
	patience = 15 * time.Second
	// heartbeat keeps proxies from closing a quiet event stream.
	heartbeat = 20 * time.Second
)

// ServeHTTP follows the log until it ends: as server-sent events if the request
// accepts them, else as plain lines. A reader that falls behind is cut off.
func (l *Log) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	events := strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	header := w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	if events {
		header.Set("Content-Type", "text/event-stream")
	}
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Accel-Buffering", "no")
	header.Add("Vary", "Accept")
	if r.Method == http.MethodHead {
		return
	}
	control := http.NewResponseController(w)
	write := func(text string) error {
		// Without deadlines a stalled reader is still cut off once it moves again.
		_ = control.SetWriteDeadline(time.Now().Add(patience))
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		err := control.Flush()
		_ = control.SetWriteDeadline(time.Time{})
		return err
	}
	reader := l.Reader()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for err := write(""); err == nil; {
		b, wait, end := reader.poll()
		switch {
		case end != nil:
			return
		case b.missed:
			panic(http.ErrAbortHandler) // A clean end would say that the feed is over.
		case wait == nil:
			err = write(render(b.lines, events))
			continue
		}
		select {
		case <-wait:
		case <-beat.C:
			if events {
				err = write(":\n\n")
			}
		case <-r.Context().Done():
			return
		}
	}
}

func render(lines []string, events bool) string {
	if !events {
		return strings.Join(lines, "\n") + "\n"
	}
	var out strings.Builder
	for _, line := range lines {
		// A bare CR would end the field, and what follows could pose as another.
		out.WriteString("data: ")
		out.WriteString(strings.ReplaceAll(line, "\r", "\ndata: "))
		out.WriteString("\n\n")
	}
	return out.String()
}
