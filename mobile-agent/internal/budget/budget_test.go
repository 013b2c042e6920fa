package budget

import (
	"strings"
	"testing"
)

func TestAllowancesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Allowance{
		"500MB/day": {500e6, false}, " 500 mb / Day ": {500e6, false}, "1.5GB/month": {1.5e9, true},
		"2 GiB per month": {2 << 30, true}, "10 MB a day": {10e6, false}, "None": {}, "5G/month": {5e9, true},
	} {
		if s, err := Parse(text, "", ""); err != nil || *s.Budget != want {
			t.Errorf("%q: %+v, %v", text, s.Budget, err)
		}
	}
	for _, c := range [][4]string{
		{"500MB", "", "", "--budget"}, {"500/day", "", "", "--budget"}, {"1,5GB/day", "", "", "--budget"}, {"0MB/day", "", "", "out of range"},
		{"5MB/week", "", "", "500MB/day"}, {"1Mb/day", "", "", "bytes"}, {"1Mbit/day", "", "", "--budget"}, {"1GB/day", "101%", "", "--live-share"}, {"1GB/day", "0.5", "", "--live-share"},
		{"", "", "lots", "--pull-limit"},
	} {
		if _, err := Parse(c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%q: %v", c, err)
		}
	}
}
