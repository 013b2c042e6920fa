// Package origin decides who may use each of the browser origins that a server answers at,
// and what search engines may index.
//
// An origin has at most one owner, and whatever else is served there is sandboxed:
//
//   - A site's own host, under --site-domain, belongs to that site.
//   - Any other origin belongs to the phones' page once there is a camera, because browsers give
//     no camera to a sandboxed page. The exception is plain HTTP, where they give it to no page.
//   - Otherwise it belongs to the server's only site, unless that has a host of its own.
//
// What a private link opens is always sandboxed.
package origin

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/mediatype"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// Catalog knows who uses the server.
type Catalog interface {
	Tenants() *catalog.Tenants
	HasCameras() bool
}

// Policy sets the headers that keep sites apart. It is safe for concurrent use, and allocates
// nothing for a read of a file.
type Policy struct {
	catalog Catalog
	// siteSuffix follows a site's name in its own host. It is empty without --site-domain.
	siteSuffix string
	// serverNames are the server's own host names, which are no site's even beneath that domain.
	serverNames []string
	// plainHost is the host and port of the public URL, if browsers allow no camera there.
	plainHost string
}

// NewPolicy takes the server's URL for readers, its URLs for peers and phones, and the domain
// of the sites' own hosts, which may be empty.
func NewPolicy(cat Catalog, publicURL string, peerURLs []string, siteDomain string) (*Policy, error) {
	p := &Policy{catalog: cat}
	if siteDomain != "" {
		p.siteSuffix = "." + siteDomain
	}
	public, err := url.Parse(strings.ToLower(publicURL))
	if err != nil {
		return nil, err
	}
	p.serverNames = []string{public.Hostname()}
	if public.Scheme == "http" && !isLoopback(public.Hostname()) {
		p.plainHost = public.Host
	}
	for _, address := range peerURLs {
		peer, err := url.Parse(strings.ToLower(address))
		if err != nil {
			return nil, err
		}
		p.serverNames = append(p.serverNames, peer.Hostname())
		// Behind a proxy that serves both schemes under one name, the requests look alike.
		if peer.Host == public.Host {
			p.plainHost = ""
		}
	}
	return p, nil
}

// isLoopback reports whether browsers count a host as secure without HTTPS.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.HasSuffix("."+host, ".localhost")
}

// HostOwner returns the name of the site at whose own host a request has come, if it has.
// The name may be no site's.
func (p *Policy) HostOwner(r *http.Request) (name string, ownHost bool) {
	if p.siteSuffix == "" {
		return "", false
	}
	host, _, _ := strings.Cut(r.Host, ":")
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if slices.Contains(p.serverNames, host) {
		return "", false
	}
	return strings.CutSuffix(host, p.siteSuffix)
}

// Foreign reports whether a request has come at the own host of another site than this one.
// No token of this site may be used there: that site's service worker would see it.
func (p *Policy) Foreign(r *http.Request, site protocol.Site) bool {
	owner, ownHost := p.HostOwner(r)
	return ownHost && owner != string(site)
}

func (p *Policy) isPlain(r *http.Request) bool {
	return p.plainHost != "" && r.TLS == nil && r.Host == p.plainHost
}

// owns reports whether a site's scripts may use the origin of a request for its files.
func (p *Policy) owns(r *http.Request, site protocol.Site) bool {
	if p.siteSuffix != "" {
		_, ownHost := p.HostOwner(r)
		return ownHost
	}
	tenants := p.catalog.Tenants()
	return site == tenants.Sole && (!tenants.Cameras || p.isPlain(r))
}

// Index asks search engines to leave out a response about a site, unless that is listed.
func (p *Policy) Index(header http.Header, site protocol.Site) {
	if !p.catalog.Tenants().Listed(site) {
		pages.NoIndex(header)
	}
}

// Public prepares the response to a request for a site's public file or folder.
// It returns false if it has answered the request itself.
func (p *Policy) Public(w http.ResponseWriter, r *http.Request, site protocol.Site) (proceed bool) {
	header := w.Header()
	p.Index(header, site)
	switch {
	case p.owns(r, site):
	case isWorkerScript(r):
		retireWorker(w)
		return false
	case mediatype.Of(protocol.Path(r.URL.Path), false).Header[0] == "application/pdf":
		// A PDF runs no script in its origin, and a sandbox may disable the plug-in that shows it.
		pages.AllowReading(header)
	default:
		pages.Sandbox(header)
	}
	return true
}

// Private prepares the response to a request under a private link, whether or not that holds.
// It returns false if it has answered the request itself.
func (p *Policy) Private(w http.ResponseWriter, r *http.Request) (proceed bool) {
	header := w.Header()
	header.Set("Referrer-Policy", "no-referrer")
	pages.NoIndex(header)
	pages.Sandbox(header)
	if isWorkerScript(r) {
		retireWorker(w)
		return false
	}
	return true
}

// Camera prepares the response with a phone's page, for a request that is not Foreign.
func (p *Policy) Camera(header http.Header, r *http.Request) {
	pages.NoIndex(header)
	// A tab that opens this page gets no hold on it, even one that a site still has on this origin.
	header.Set("Cross-Origin-Opener-Policy", "noopener-allow-popups")
	if _, ownHost := p.HostOwner(r); ownHost {
		return
	}
	if p.isPlain(r) || !p.catalog.HasCameras() {
		pages.Sandbox(header)
		return
	}
	// A site that had this origin before may have left a service worker, which could read the token
	// in this page's address, and cached pages, which would have the camera once it is permitted.
	header.Set("Clear-Site-Data", `"cache", "storage"`)
}
