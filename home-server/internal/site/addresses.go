package site

import (
	"net/url"
	"strings"

	"github.com/fieldcast/fieldcast/protocol"
)

// Addresses is where readers find the sites.
type Addresses struct {
	// Public is home's URL, without a final slash.
	Public string
	// Domain, unless empty, gives each site a host of its own beneath it.
	Domain string
}

// Of returns the URL of a site.
func (a Addresses) Of(site protocol.Site) string {
	public, err := url.Parse(a.Public)
	if err != nil || a.Domain == "" {
		return a.Public + "/" + string(site) + "/"
	}
	host := strings.TrimSuffix(string(site)+"."+a.Domain+":"+public.Port(), ":")
	return public.Scheme + "://" + host + "/"
}
