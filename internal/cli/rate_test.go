package cli

import (
	"strings"
	"testing"
)

func TestRates(t *testing.T) {
	for text, want := range map[string]Rate{
		"250KB/s": 250_000, "250kB": 250_000, " 250 KB/sec ": 250_000, "1.5MBps": 1_500_000, "1MiB/s": 1 << 20, "100 bytes/s": 100,
		"2Mbit/s": 250_000, "2mbps": 250_000, "2Mb/s": 250_000, "800kbps": 100_000, "1GBit/s": 125_000_000, "1B/s": 1,
	} {
		var got Rate
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "250", "250k", "fast", "-1KB/s", "0KB/s", "7bit/s", "1KB/h", "1,5MB/s", "9999GB/s", "99999999999999999999999GB/s"} {
		if err := new(Rate).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), `"`+text+`"`) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestPrintedRateCanBeTypedBack(t *testing.T) {
	for _, rate := range []Rate{5, 250_000, 1_500_000} {
		var got Rate
		if err := got.UnmarshalText([]byte(rate.String())); err != nil || got != rate {
			t.Errorf("%d prints as %s, which is %d, %v", int64(rate), rate, got, err)
		}
	}
}
