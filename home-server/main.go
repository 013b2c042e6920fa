// Command home-server keeps the sites that agents publish and serves them to browsers.
package main

import (
	"github.com/alecthomas/kong"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/cli"
)

func main() {
	var grammar struct {
		Up        upCommand        `cmd:"" help:"Run home and a neighbor on this one server, and print the first invite."`
		Serve     serveCommand     `cmd:"" help:"Serve the sites, and take updates from their agents."`
		Invite    inviteCommand    `cmd:"" help:"Print a one-use invite for a site's agent, a neighbor server or a mirror, or a phone's link."`
		List      listCommand      `cmd:"" help:"List the sites, neighbors and mirrors."`
		Status    statusCommand    `cmd:"" help:"Show what a site's agent last said of itself, and its faults."`
		Quota     quotaCommand     `cmd:"" help:"Bound what a site may store."`
		Revoke    revokeCommand    `cmd:"" help:"Void the key of a site, a neighbor or a mirror and its unused invites, or a phone's link."`
		Takedown  takedownCommand  `cmd:"" help:"Stop serving a site, and shut its agent out."`
		Republish republishCommand `cmd:"" help:"Serve again the files that a revoked or replaced device had withdrawn."`
		Check     checkCommand     `cmd:"" help:"Find damaged content, stop serving it, and have it sent again."`
		Backup    backupCommand    `cmd:"" help:"Copy everything to a directory, also while serving."`
		Restore   restoreCommand   `cmd:"" help:"Set up a data directory from a backup, or go on with a catalog that was put back."`
		Release   releaseCommand   `cmd:"" help:"Serve a site that is held after a restore, without waiting for its agent."`
		Migrate   migrateCommand   `cmd:"" help:"Move a home that is stopped to a cluster's database and store."`
		cli.Common
	}
	cli.Main("home-server", "Keeps the sites that Fieldcast agents publish, and serves them to browsers.\n\n"+
		cli.Examples("home-server up example.org --site camp", "home-server invite ship"), &grammar,
		kong.Vars{"data": catalog.Format.Default(), "lifetime": catalog.InviteLifetime.String()})
}
