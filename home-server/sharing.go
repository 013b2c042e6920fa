package main

import (
	"fmt"
	"os"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// explainSharedOrigin tells the operator what an invite changes for the sites' pages. Call it before the invite is made.
func explainSharedOrigin(cat *catalog.Catalog, name protocol.Name, role protocol.Role) error {
	var change string
	switch role {
	case protocol.RoleSite:
		change = "Once it has joined, every site's pages under /SITE/ are sandboxed"
	case roleCamera:
		change = "From now on, every site's pages under /SITE/ are sandboxed over HTTPS"
	default:
		return nil
	}
	adds, err := cat.AddsTenant(name)
	if adds {
		fmt.Fprintf(os.Stderr, "Note: %s shares this server with others. %s: their scripts run, but have no localStorage, cookies, workers or camera. "+
			"At a host of its own, which `serve --site-domain DOMAIN` gives it, a site loses none of these.\n", name, change)
	}
	return err
}
