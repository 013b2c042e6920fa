package home

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/bucket"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/home-server/internal/upkeep"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/protocol"
)

// stores is where a server keeps the sites.
type stores struct {
	catalog *catalog.Catalog
	blobs   *blob.Store
	pair    *pairing.Pair
	// These are a cluster's.
	database *postgres.Server
	pieces   bucket.Pieces
	// home is a mirror's.
	home channel.Server
}

// open returns no catalog and no error if the user has given up waiting for a mirror to join.
func open(ctx context.Context, c Config) (s stores, err error) {
	m, err := member.Load(c.Data)
	if err != nil && !errors.Is(err, member.ErrNotJoined) {
		return s, err
	}
	switch mirror := m.Seed != nil || c.Join != ""; {
	case c.Database != "" && mirror:
		return s, fmt.Errorf("%s holds a mirror: name another directory with --data", c.Data)
	case c.Database != "":
		return openCluster(ctx, c)
	case mirror:
		s, err = openMirror(ctx, c, m)
	case len(c.Sites) > 0:
		return s, errors.New("--site chooses what a mirror carries: give --join too, or leave it out")
	default:
		s.catalog, s.pair, err = upkeep.Open(upkeep.Directory(c.Storage, c.Data), true, c.Random)
		if err == nil && s.catalog.IsMirror() {
			err = fmt.Errorf("%s is a mirror's, and has lost its membership.json: give --join with a new invite and another directory", c.Data)
		}
	}
	if err != nil || s.catalog == nil {
		return s, err
	}
	s.blobs, err = blob.Open(c.Storage, c.Data)
	if s.blobs != nil && database.IsFull(err) {
		// The first mark makes the folders that are lacking.
		return s, nil
	}
	return s, err
}

func openMirror(ctx context.Context, c Config, m member.Member) (s stores, err error) {
	if m.Seed == nil && catalog.Exists(c.Data) {
		return s, fmt.Errorf("%s holds a home of its own: give the mirror another directory with --data", c.Data)
	}
	if m.Seed == nil {
		// The invite is not spent on a directory that would then be refused.
		if _, err := upkeep.OpenUnverified(upkeep.Directory(c.Storage, c.Data), c.Random); !errors.Is(err, upkeep.ErrNoHome) {
			return s, err
		}
	}
	if c.Join != "" {
		invite, err := protocol.ParseInvite(c.Join)
		if err != nil {
			return s, err
		}
		if m, err = member.KeepJoining(ctx, c.Data, invite, protocol.RoleMirror, c.Network, c.Random, c.Log); member.Passing(err) {
			return s, nil
		} else if err != nil {
			return s, err
		}
	} else if m.Grant.Name == "" {
		return s, fmt.Errorf("%s is a mirror's that has yet to join: give --join INVITE, or another directory with --data", c.Data)
	}
	s.catalog, s.pair, err = upkeep.Open(upkeep.Directory(c.Storage, c.Data), true, c.Random)
	if err != nil {
		return s, err
	}
	s.home = m.Home
	err = s.catalog.BeMirror(m.Seed, m.Home.Key, m.Grant, c.Sites)
	if database.IsFull(err) && ranAs(s.catalog, m.Grant, c.Sites) {
		return s, nil
	}
	return s, err
}

// ranAs reports whether a mirror last ran with this grant and these sites, so that there is nothing new to record.
func ranAs(cat *catalog.Catalog, grant protocol.Grant, sites []protocol.Site) bool {
	mirrors, err := cat.Mirrors()
	return err == nil && slices.ContainsFunc(mirrors, func(m protocol.Mirror) bool { return m.Grant == grant && slices.Equal(m.Sites, sites) })
}

func openCluster(ctx context.Context, c Config) (s stores, err error) {
	if s.database, err = postgres.Parse(c.Database); err != nil {
		return s, err
	}
	store, err := bucket.Parse(c.Blobs)
	if err != nil {
		return s, err
	}
	s.catalog, err = catalog.Connect(s.database, false, c.Random)
	if errors.Is(err, postgres.ErrEmpty) {
		s.catalog, err = createCluster(ctx, c, s.database, store)
	}
	if err != nil {
		return s, err
	}
	if s.pieces, err = store.Of(ctx, s.catalog, false); err != nil {
		return s, err
	}
	if s.pair, err = pairing.Verify(s.catalog, s.pieces); err != nil {
		return s, err
	}
	if _, err := store.Versioned(ctx); err != nil {
		return s, err
	}
	s.blobs, err = blob.Cache(c.Storage, c.Data, s.pieces, c.CacheSize)
	return s, err
}

// createCluster sets up a home in an empty database. It refuses where another seems to be meant,
// since a new key would turn all of that one's agents away.
func createCluster(ctx context.Context, c Config, server *postgres.Server, store *bucket.Bucket) (*catalog.Catalog, error) {
	used, err := store.HoldsAHome(ctx)
	if err != nil {
		return nil, err
	}
	embedded := catalog.Exists(c.Data)
	// If another node has just set up the bucket, it has set up the database first.
	cat, err := catalog.Connect(server, !used && !embedded, c.Random)
	switch {
	case !errors.Is(err, postgres.ErrEmpty):
		return cat, err
	case embedded:
		return nil, fmt.Errorf("%s holds a home, and the database none: move it there with `home-server migrate`, or name another directory with --data", c.Data)
	}
	return nil, fmt.Errorf("the database is empty, but a home has kept its content in %s, so nothing was changed: check --database; "+
		"or load the latest dump and run `home-server restore`; or, for a new home, give --blobs a prefix of its own, as in s3://BUCKET/PREFIX", store)
}

// compareWithCluster tells of a node that finds no home in its database, or would change the address in its invites.
func compareWithCluster(cat *catalog.Catalog, peerURL string, log *slog.Logger) {
	switch before, err := cat.PeerURLs(); {
	case err != nil: // The start that follows meets the same fault, and reports it.
	case len(before) == 0:
		log.Info("the database was empty, and now holds a new home")
	case before[0] != peerURL:
		log.Warn("invites now carry this node's address: give all nodes the load balancer's as --peer-url", "before", before[0], "now", peerURL)
	}
}
