package main

import "github.com/fieldcast/fieldcast/internal/cli"

func (upCommand) Help() string {
	return cli.Examples("home-server up example.org --site camp   # HTTPS, with a certificate from Let's Encrypt",
		"home-server up 203.0.113.7 --site camp   # no domain: readers get HTTP")
}

func (serveCommand) Help() string {
	return cli.Examples("home-server serve --domain example.org --site-domain sites.example.org --quota 20GB",
		"home-server serve --public-url http://203.0.113.7:8080 --peer-url https://203.0.113.7:8443   # behind NAT",
		"home-server serve --database postgres://fieldcast@db/fieldcast --blobs s3://fieldcast   # a node of a cluster",
		"home-server serve --join INVITE --site camp   # a mirror")
}

func (inviteCommand) Help() string {
	return cli.Examples("home-server invite camp", "home-server invite north --role neighbor --expires 1h",
		"home-server invite shelter --role mirror --private", "home-server invite anna --role camera   # a link for a phone")
}

func (listCommand) Help() string { return cli.Examples("home-server list --json") }

func (statusCommand) Help() string { return cli.Examples("home-server status ship") }

func (quotaCommand) Help() string {
	return cli.Examples("home-server quota camp 20GB", "home-server quota camp default")
}

func (revokeCommand) Help() string {
	return cli.Examples("home-server revoke camp   # its laptop is lost", "home-server revoke north --role neighbor")
}

func (takedownCommand) Help() string {
	return cli.Examples("home-server takedown camp", "home-server takedown camp --undo")
}

func (checkCommand) Help() string { return cli.Examples("home-server check") }

func (backupCommand) Help() string { return cli.Examples("home-server backup /mnt/backups/fieldcast") }

func (restoreCommand) Help() string {
	return cli.Examples("home-server restore /mnt/backups/fieldcast", "home-server restore --in-place   # an older catalog.db was put back by hand",
		"home-server restore --database postgres://fieldcast@db/fieldcast --blobs s3://fieldcast   # after psql < dump.sql")
}

func (releaseCommand) Help() string {
	return cli.Examples("home-server release camp   # its laptop is gone")
}

func (migrateCommand) Help() string {
	return cli.Examples("home-server migrate --database postgres://fieldcast@db/fieldcast --blobs s3://fieldcast")
}
