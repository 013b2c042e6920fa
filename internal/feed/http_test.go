package feed

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func get(t *testing.T, accept string) *http.Request {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	request.Header.Set("Accept", accept)
	return request
}

func TestLinesStayTextInBothFormsAndEventsHaveAHeartbeat(t *testing.T) {
	for accept, want := range map[string]struct{ contentType, body string }{
		"text/html":         {"text/plain; charset=utf-8", "<b>\nevent: close\na\revent: b\n"},
		"text/event-stream": {"text/event-stream", "data: <b>\n\ndata: event: close\n\ndata: a\ndata: event: b\n\n:\n\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			l, w := NewLog(), httptest.NewRecorder()
			l.Put(0, "<b>", "event: close", "a\revent: b")
			time.AfterFunc(heartbeat+time.Second, l.Close)
			l.ServeHTTP(w, get(t, accept))
			if got := w.Header().Get("Content-Type"); got != want.contentType || w.Body.String() != want.body {
				t.Errorf("for %s: %s %q", accept, got, w.Body)
			}
		})
	}
}

func TestReaderThatFallsBehindIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, line := NewLog(), strings.Repeat("x", keptBytes/2)
		time.AfterFunc(time.Second, func() { l.Put(0, line, line, line); l.Close() })
		defer func() {
			if cause := recover(); cause != any(http.ErrAbortHandler) {
				t.Errorf("the response ended with %v, want it aborted", cause)
			}
		}()
		l.ServeHTTP(httptest.NewRecorder(), get(t, ""))
	})
}
