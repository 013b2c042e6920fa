package console

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

var (
	errNoToken     = errors.New("this request lacks the agent's token")
	errForeignName = errors.New("this request calls the agent by a name that is not this computer's")
	errRelayed     = errors.New("this request comes from another web page, or through a proxy")
)

// admit lets in the requests that have the token, and those in which check finds no fault.
func (c Console) admit(check func(*http.Request) error) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !c.hasToken(r) {
				if cause := check(r); cause != nil {
					refuse(w, cause)
					return
				}
			}
			next.ServeHTTP(w, r)
		})
	}
}

func refuse(w http.ResponseWriter, cause error) {
	const remedy = "the token is in the file named token in the agent's state directory: " +
		"send it as a bearer token, or add #token=TOKEN to the console's address"
	w.Header().Set("WWW-Authenticate", "Bearer")
	w.Header().Set("Connection", "close") // A feed's body never ends.
	http.Error(w, cause.Error()+"; "+remedy, http.StatusUnauthorized)
}

func (c Console) hasToken(r *http.Request) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+c.Token)) == 1
}

// nobody makes no exception from the token.
func nobody(*http.Request) error { return errNoToken }

// underOwnName excepts whoever calls this computer by one of its own names.
func underOwnName(r *http.Request) error {
	if !ownName(r.Host) {
		return errForeignName
	}
	return nil
}

// owner excepts the owner's programs on this computer, but no web page that the owner's
// browser has open: neither across origins nor through a name that was pointed at
// loopback. A proxy here brings requests from elsewhere.
func (c Console) owner(r *http.Request) error {
	origin := r.Header.Get("Origin")
	site := r.Header.Get("Sec-Fetch-Site")
	crossOrigin := origin != "" && origin != "http://"+r.Host || site != "" && site != "same-origin" && site != "none"
	proxied := r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("Forwarded") != ""
	switch {
	case c.Strict || !fixedName(r.Host):
		return errNoToken
	case crossOrigin || proxied:
		return errRelayed
	}
	return fromOwner(r)
}

// fixedName reports whether a Host is one that no stranger's DNS can point here.
func fixedName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	_, notIP := netip.ParseAddr(name)
	return name == "localhost" || notIP == nil
}

// ownName also takes this computer's name, as others on its network know it.
func ownName(host string) bool {
	own, _ := os.Hostname() // Without one, only fixed names are its own.
	name := strings.TrimSuffix((&url.URL{Host: host}).Hostname(), ".local")
	return fixedName(host) || name != "" && strings.EqualFold(name, strings.TrimSuffix(own, ".local"))
}
