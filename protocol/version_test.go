package protocol

import (
	"testing"

	"pgregory.net/rapid"
)

var versions = rapid.Custom(func(t *rapid.T) Version {
	number := rapid.Int64Range(0, MaxNumber)
	return Version{Epoch(number.Draw(t, "epoch")), number.Draw(t, "counter")}
})

func TestVersionRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := versions.Draw(t, "version")
		var got Version
		if err := got.UnmarshalText([]byte(v.String())); err != nil || got.Compare(v) != 0 {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestJoiningAgainOutranksEveryEarlierVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, tiebreak := versions.Draw(t, "old"), rapid.Uint32().Draw(t, "tiebreak")
		next := Version{old.Epoch.Next(tiebreak), 1}
		if next.Compare(old) != 1 || old.Compare(next) != -1 || next.Compare(Version{next.Epoch, 2}) != -1 {
			t.Fatalf("%v and %v are out of order", old, next)
		}
		twin := old.Epoch.Next(tiebreak ^ 1)
		if twin == next.Epoch || twin.Next(0) <= next.Epoch {
			t.Fatalf("a home restored from the same backup gave %d beside %d", twin, next.Epoch)
		}
	})
}
