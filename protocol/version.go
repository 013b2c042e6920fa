package protocol

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Epoch counts the joins under one name. Its low 24 bits are random, so that two
// homes restored from one backup do not give out the same epoch.
type Epoch int64

const tiebreakBits = 24

// Next returns an epoch later than e.
func (e Epoch) Next(tiebreak uint32) Epoch {
	return (e>>tiebreakBits+1)<<tiebreakBits | Epoch(tiebreak&(1<<tiebreakBits-1))
}

// Version orders the changes to a site without a clock. The counter runs across
// the whole site, so a Version also identifies one Entry. On the wire it is
// "EPOCH-COUNTER".
type Version struct {
	Epoch   Epoch
	Counter int64
}

// Compare returns -1, 0 or +1 as v is earlier than, equal to or later than w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Epoch, w.Epoch), cmp.Compare(v.Counter, w.Counter))
}

func (v Version) String() string { return fmt.Sprintf("%d-%d", v.Epoch, v.Counter) }

// MarshalText implements encoding.TextMarshaler.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Version) UnmarshalText(text []byte) error {
	left, right, _ := strings.Cut(string(text), "-")
	epoch, errEpoch := strconv.ParseUint(left, 10, 53)
	counter, errCounter := strconv.ParseUint(right, 10, 53)
	if errEpoch != nil || errCounter != nil {
		return Errorf(CodeBadMessage, "%.60q is not a version", text)
	}
	*v = Version{Epoch(epoch), int64(counter)}
	return nil
}

// First reports whether no earlier device has had the name.
func (e Epoch) First() bool { return e>>tiebreakBits <= 1 }
