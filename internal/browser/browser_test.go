package browser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// recorder keeps the errors that would have failed a test.
type recorder struct {
	testing.TB
	errors []string
}

func (r *recorder) Errorf(_ string, args ...any) { r.errors = append(r.errors, args[1].(string)) }

// Other tests rely on a tab's silence, so it must be able to speak.
func TestTabReportsFaults(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `<!doctype html><img src="`+other.URL+`/far"><img src="/missing"><img src="/excused">
			<script>console.error("logged"); throw new Error("thrown")</script>`)
	}))
	defer server.Close()

	r := &recorder{TB: t}
	t.Cleanup(func() {
		if t.Skipped() {
			return
		}
		for part, want := range map[string]bool{"another host": true, "/missing": true, "logged": true, "thrown": true, "/excused": false} {
			if got := slices.ContainsFunc(r.errors, func(e string) bool { return strings.Contains(e, part) }); got != want {
				t.Errorf("reported %q: %t, want %t, in %q", part, got, want, r.errors)
			}
		}
	})
	Start(r).Open(server.URL, "/excused").Wait(`[...document.images].every(image => image.complete)`)
}
