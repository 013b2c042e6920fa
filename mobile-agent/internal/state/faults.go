package state

import (
	"errors"
	"fmt"

	"github.com/fieldcast/fieldcast/internal/database"
)

// explained is a fault of the state, with its remedy.
type explained struct {
	error
	remedy string
}

func (e explained) Error() string { return fmt.Sprintf("%v: %s", e.error, e.remedy) }
func (e explained) Unwrap() error { return e.error }

// Explain adds the remedy to the error of a full disk or a damaged state. It returns any other as it is.
func Explain(err error) error {
	if _, done := errors.AsType[explained](err); done {
		return err
	}
	switch {
	case database.IsFull(err):
		return explained{err, "free some room there; nothing is lost, and a running publish goes on by itself"}
	case database.IsDamaged(err):
		return explained{err, "move state.db, state.db-wal and state.db-shm out of the state directory, and run publish again with your --budget and --rules; " +
			"it sends only what home lacks and keeps private what is private there, but links have to be made again"}
	}
	return err
}
