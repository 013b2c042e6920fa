package serve

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func bound(address string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)) }

func TestURLs(t *testing.T) {
	for _, c := range []struct{ given, bound, want string }{
		{"https://example.org/", "0.0.0.0:8443", "https://example.org"},
		{"", "192.0.2.7:8443", "https://192.0.2.7:8443"},
		{"", "[::1]:8443", "https://[::1]:8443"},
	} {
		if got := URLs(c.given, "https", bound(c.bound)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWildcardBecomesTheHostsAddresses(t *testing.T) {
	for _, wildcard := range []string{"0.0.0.0:80", "[::]:80"} {
		urls := URLs("", "http", bound(wildcard))
		if len(urls) > maxOwnAddresses+1 || urls[len(urls)-1] != "http://127.0.0.1:80" {
			t.Errorf("got %q, want a few with loopback last", urls)
		}
		for _, u := range urls[:len(urls)-1] {
			if address, err := netip.ParseAddrPort(strings.TrimPrefix(u, "http://")); err != nil || !address.Addr().IsGlobalUnicast() {
				t.Errorf("nobody else can reach %s", u)
			}
		}
	}
}

func TestCheckURL(t *testing.T) {
	for _, value := range []string{"", "https://example.org", "https://Example.org:8443/", "https://[2001:db8::1]:8443"} {
		if err := CheckURL(value, "--peer-url", "https"); err != nil {
			t.Error(err)
		}
	}
	for _, value := range []string{
		"example.org", "example.org:8443", "http://example.org", "https://", "https://:8443", "https://a b",
		"https://example.org/path", "https://example.org?q", "https://user@example.org",
	} {
		if err := CheckURL(value, "--peer-url", "https"); err == nil || !strings.HasPrefix(err.Error(), "--peer-url") {
			t.Errorf("%q gave %v", value, err)
		}
	}
}
