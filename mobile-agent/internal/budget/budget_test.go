package budget

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

func TestAllowancesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Allowance{
		"500MB/day": {500e6, false}, " 500 mb / Day ": {500e6, false}, "1.5GB/month": {1.5e9, true},
		"2 GiB per month": {2 << 30, true}, "10 MB a day": {10e6, false}, "None": {}, "5G/month": {5e9, true},
	} {
		if s, err := Parse(text, "", ""); err != nil || s.Budget != want {
			t.Errorf("%q: %+v, %v", text, s.Budget, err)
		}
	}
	for _, c := range [][4]string{
		{"500MB", "", "", "--budget"}, {"500/day", "", "", "--budget"}, {"1,5GB/day", "", "", "--budget"}, {"0MB/day", "", "", "out of range"},
		{"5MB/week", "", "", "500MB/day"}, {"1Mb/day", "", "", "bytes"}, {"1Mbit/day", "", "", "--budget"}, {"1GB/day", "101%", "", "--live-share"}, {"1GB/day", "0.5", "", "--live-share"},
		{"", "30%", "", "give that too"}, {"", "", "lots", "--pull-limit"},
	} {
		if _, err := Parse(c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%q: %v", c, err)
		}
	}
}

func TestLedgerAcrossDaysMonthsAndRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			if t.Helper(); err != nil {
				t.Fatal(err)
			}
		}
		st, err := state.Open(t.TempDir(), 1)
		check(err)
		defer st.Close()
		l, err := Open(st)
		check(err)
		expect := func(used int64, live, ordinary, urgent, pull bool) {
			t.Helper()
			s := l.Standing()
			if s.Used != used || live != (s.NoLive() == nil) || ordinary != (s.Low() == nil) || urgent != (s.Spent() == nil) || pull != (s.NoPull() == nil) {
				t.Fatalf("%+v: %v; %v", s, s.NoLive(), s.NoPull())
			}
		}
		time.Sleep(5 * 24 * time.Hour) // Well into a month, in any time zone.
		check(l.Set(Settings{Budget: Allowance{1000, true}, LiveShare: 30, Pull: Allowance{Bytes: 50}}))
		l.Live().Charge(299)
		expect(299, true, true, true, true)
		l.Live().Charge(1)
		l.Pull(50)
		expect(300, false, true, true, false)
		time.Sleep(24 * time.Hour)
		l.Files().Charge(600)
		expect(900, false, false, true, true)

		check(l.Save())
		l, err = Open(st)
		check(err)
		l.Files().Charge(100)
		expect(1000, false, false, false, true)
		time.Sleep(time.Until(l.Standing().Resets) - 1)
		expect(1000, false, false, false, true)
		time.Sleep(time.Nanosecond)
		expect(0, true, true, true, true)
	})
}
