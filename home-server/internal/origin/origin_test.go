package origin

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
)

// fixedTenants is a catalog that never changes.
type fixedTenants catalog.Tenants

func (f *fixedTenants) Tenants() *catalog.Tenants { return (*catalog.Tenants)(f) }
func (f *fixedTenants) HasCameras() bool          { return f.Cameras }

func TestAnOriginHasAtMostOneOwner(t *testing.T) {
	alone, withCamera, several := fixedTenants{Sole: "camp"}, fixedTenants{Sole: "camp", Cameras: true}, fixedTenants{}
	const secure, plain, peers = "https://example.org", "http://example.org:8080", "https://example.org:8443"
	for _, c := range []struct {
		name                 string
		tenants              fixedTenants
		public, peer, domain string
		// origin is where both camp's page and a phone's page are asked for.
		origin string
		owner  string
	}{
		{"a lone site", alone, secure, secure, "", secure, "site"},
		{"several sites", several, secure, secure, "", secure, ""},
		{"a site that is not yet known", fixedTenants{Sole: "ship"}, secure, secure, "", secure, ""},
		{"a camera", withCamera, secure, secure, "", secure, "camera"},
		{"a camera, on the TLS listener", withCamera, plain, peers, "", peers, "camera"},
		{"a camera, on the plain listener", withCamera, plain, peers, "", plain, "site"},
		{"a camera, behind a proxy for both schemes", withCamera, "http://example.org", secure, "", "http://example.org", "camera"},
		{"a camera, on loopback", withCamera, "http://localhost:8080", peers, "", "http://localhost:8080", "camera"},
		{"a lone site that has a host of its own", alone, secure, secure, "sites.example", secure, ""},
		{"that host", withCamera, secure, secure, "sites.example", "https://Camp.Sites.Example.:8443", "site"},
		{"the peers' host beneath the domain", withCamera, secure, "https://camp.example.org", "example.org", "https://camp.example.org", "camera"},
	} {
		t.Run(c.name, func(t *testing.T) {
			policy, err := NewPolicy(&c.tenants, c.public, []string{c.peer}, c.domain)
			if err != nil {
				t.Fatal(err)
			}
			request := httptest.NewRequest(http.MethodGet, c.origin+"/camp/index.html", nil)
			response, phone := httptest.NewRecorder(), http.Header{}
			policy.Public(response, request, "camp")
			policy.Camera(phone, request)
			siteOwns := response.Header().Get("Content-Security-Policy") == ""
			cameraOwns := phone.Get("Content-Security-Policy") == "" && !policy.Foreign(request, "anna")
			if siteOwns != (c.owner == "site") || cameraOwns != (c.owner == "camera") {
				t.Errorf("the site has the origin: %v, and the camera: %v; want the owner %q", siteOwns, cameraOwns, c.owner)
			}
			if cleared := phone.Get("Clear-Site-Data") != ""; cleared != cameraOwns {
				t.Errorf("the phone's page clears the origin: %v", cleared)
			}
		})
	}
}

func TestAReadAllocatesNothing(t *testing.T) {
	for _, domain := range []string{"", "sites.example"} {
		policy, err := NewPolicy(&fixedTenants{}, "https://example.org", nil, domain)
		if err != nil {
			t.Fatal(err)
		}
		request, response := httptest.NewRequest(http.MethodGet, "https://example.org/camp/index.html", nil), httptest.NewRecorder()
		if allocations := testing.AllocsPerRun(100, func() { policy.Public(response, request, "camp") }); allocations != 0 {
			t.Errorf("with the domain %q a read allocates %v times", domain, allocations)
		}
	}
}
