package pages

import (
	"maps"
	"net/http"
)

const (
	policyHeader      = "Content-Security-Policy"
	allowOriginHeader = "Access-Control-Allow-Origin"
	exposeHeader      = "Access-Control-Expose-Headers"
	robotsHeader      = "X-Robots-Tag"
)

// These values are shared between responses, and never changed.
var (
	// sandboxPolicy allows all that a page can do without an origin.
	sandboxPolicy = []string{"sandbox allow-scripts allow-forms allow-modals allow-downloads allow-popups allow-popups-to-escape-sandbox " +
		"allow-top-navigation allow-pointer-lock allow-orientation-lock allow-presentation"}
	wildcard = []string{"*"}
	noIndex  = []string{"noindex"}
)

// Sandbox gives a response an opaque origin, so that it shares no storage, cookies, service
// worker or permission with any other page. Such a page reads its own files across origins,
// so Sandbox includes AllowReading.
func Sandbox(header http.Header) {
	header[policyHeader] = sandboxPolicy
	AllowReading(header)
}

// AllowReading lets scripts of any origin read a response. It suits what is public, and
// what has a secret for its address.
func AllowReading(header http.Header) {
	header[allowOriginHeader] = wildcard
	header[exposeHeader] = wildcard
}

// Preflight answers the OPTIONS that a browser sends before some of a sandboxed page's requests.
func Preflight(w http.ResponseWriter, _ *http.Request) {
	header := w.Header()
	header[allowOriginHeader] = wildcard
	header["Access-Control-Allow-Methods"] = wildcard
	header.Set("Access-Control-Allow-Headers", "*, Authorization") // The wildcard does not cover that one.
	header.Set("Access-Control-Max-Age", "86400")
	w.WriteHeader(http.StatusNoContent)
}

// NoIndex asks search engines to leave a response out of their results.
func NoIndex(header http.Header) { header[robotsHeader] = noIndex }

// ResetHeader prepares a response for an error: it removes all but what Sandbox and NoIndex have set.
func ResetHeader(header http.Header) {
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return name != policyHeader && name != allowOriginHeader && name != exposeHeader && name != robotsHeader
	})
}
