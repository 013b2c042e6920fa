package database

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
)

// A command and the agent that it starts may both be the first to open the state.
func TestSeveralCanCreateOneFileAtOnce(t *testing.T) {
	dir := t.TempDir()
	for round := range 60 {
		var openers sync.WaitGroup
		for range 4 {
			openers.Go(func() {
				db, err := Open(filepath.Join(dir, fmt.Sprint(round, ".db")), "CREATE TABLE t (n)")
				if err == nil {
					err = db.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		openers.Wait()
	}
}
