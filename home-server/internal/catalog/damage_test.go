package catalog_test

import (
	"crypto/rand"
	"testing"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestOnlyOneOfTwoNodesMovesTheScrubOn(t *testing.T) {
	for engine, open := range map[string]func(*testing.T) (*catalog.Catalog, error){
		"SQLite": func(t *testing.T) (*catalog.Catalog, error) { return catalog.Open(t.TempDir(), rand.Reader) },
		"PostgreSQL": func(t *testing.T) (*catalog.Catalog, error) {
			server, err := postgres.Parse(rig.StartPostgres(t).NewDatabase(t))
			if err != nil {
				return nil, err
			}
			return catalog.Connect(server, true, rand.Reader)
		},
	} {
		t.Run(engine, func(t *testing.T) {
			c, err := open(t)
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			for range 2 {
				seen, err := c.ScrubProgress()
				if err != nil {
					t.Fatal(err)
				}
				for _, first := range []bool{true, false} {
					if won, err := c.SwapScrubProgress(seen, append([]byte("on "), seen...)); won != first || err != nil {
						t.Errorf("after %q, the first being %v: %v, %v", seen, first, won, err)
					}
				}
			}
		})
	}
}
