package budget

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newState(t *testing.T) *state.State {
	st, err := state.Open(t.TempDir(), 1)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return st
}

// publish opens the ledger as a command with these values of the flags does.
func publish(t *testing.T, st *state.State, total, liveShare, pull string) (*Ledger, string) {
	t.Helper()
	flags, err := Parse(total, liveShare, pull)
	check(t, err)
	l, err := Open(st)
	check(t, err)
	check(t, l.Set(flags))
	return l, fmt.Sprint(l.Standing().Remembered(flags))
}

func TestLimitsAreRememberedUntilTheyAreChanged(t *testing.T) {
	st := newState(t)
	if l, said := publish(t, st, "", "", ""); l.Standing().Settings != defaults || said != "[]" {
		t.Errorf("at first: %+v, %s", l.Standing().Settings, said)
	}
	publish(t, st, "200MB/day", "", "5GB/month")
	publish(t, st, "", "30%", "")
	l, said := publish(t, st, "", "", "")
	if want := (Settings{Allowance{Bytes: 200 * MB}, 30, Allowance{5 * GB, true}}); l.Standing().Settings != want {
		t.Errorf("the limits are %+v", l.Standing().Settings)
	}
	for _, want := range []string{"200 MB a day", "--budget none", "30%", "5.0 GB a month"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing from %s", want, said)
		}
	}
	l, said = publish(t, st, "none", "", "1GB/day")
	if l.Standing().Budget.Bytes != 0 || said != "[]" {
		t.Errorf("after none: %+v, %s", l.Standing().Settings, said)
	}
	if err := l.Set(Flags{LiveShare: new(Percent(30))}); err == nil || !strings.Contains(err.Error(), "give that too") {
		t.Errorf("a share of no budget: %v", err)
	}
}

func TestTheLimitsOfTheFirstReleaseHold(t *testing.T) {
	st := newState(t)
	check(t, st.SetLimits(`{"budget":"2000000000B/month","live_share":"50%","pull":"1000000000B/day"}`))
	if l, _ := publish(t, st, "", "", ""); l.Standing().Settings != vessel {
		t.Errorf("the limits are %+v", l.Standing().Settings)
	}
}

func TestAMonthOfRestartsKeepsTheCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := newState(t)
		l, _ := publish(t, st, "2GB/month", "", "")
		time.Sleep(time.Until(l.Standing().Resets()))
		for end := l.Standing().Resets(); time.Now().Before(end); time.Sleep(8 * time.Hour) {
			for class := range classCount {
				l.Account(class).Charge(int(l.Standing().Room(class)))
			}
			before := l.Standing()
			check(t, l.Save())
			l, _ = publish(t, st, "", "", "")
			if after := l.Standing(); after != before || after.Today.FeedsReserve == 0 || after.Month.Total > 2*GB {
				t.Fatalf("a restart has made %+v of %+v", after, before)
			}
		}
		if s := l.Standing(); s.Month.Total != 0 || s.Holds() != nil {
			t.Errorf("the next month begins with %+v", s)
		}
	})
}

func TestTheLedgerSignalsWhenAHoldBeginsAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := publish(t, newState(t), "100MB/day", "", "")
		go func() { _ = l.Run(t.Context()) }()
		changed := l.Changed()
		l.Video().Charge(int(l.Standing().Room(Video)))
		<-changed
		until := l.Standing().Hold(Video).Until
		<-l.Changed()
		if late := time.Since(until); l.Video().Closed() != nil || late < 0 || late > time.Second {
			t.Errorf("the signal came %s after the hold's end: %v", late, l.Video().Closed())
		}
	})
}
