// Package budget counts the bytes that the agent sends and receives, and keeps them
// within what the publisher allows.
package budget

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Allowance is so many bytes in each day or month of the local calendar. The zero
// value is no limit.
type Allowance struct {
	Bytes   int64
	Monthly bool
}

var allowanceSyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) *((?i:[kmgt]i?)?)(B|b|(?i:bytes?)|) *(?i:/|per|a) *(?i:(d|day)|mo|month)$`)

// UnmarshalText reads allowances such as 500MB/day and "2 GB per month", or "none".
// Data plans are sold in bytes, so "mb" and "G" are bytes too. "Mb" may be meant as bits.
func (a *Allowance) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	if *a = (Allowance{}); strings.EqualFold(typed, "none") {
		return nil
	}
	parts := allowanceSyntax.FindStringSubmatch(typed)
	if parts == nil || parts[2]+parts[3] == "" || parts[3] == "b" && parts[2] != strings.ToLower(parts[2]) {
		return fmt.Errorf("%q is not an amount of bytes (B) with its period: write it like 500MB/day or 1.5GB/month, or none", text)
	}
	bytes, err := humanize.ParseBytes(parts[1] + parts[2])
	if err != nil || bytes < 1 || bytes > 1<<50 {
		return fmt.Errorf("%q is out of range: give between 1 B and 1,000 TB, or none", text)
	}
	*a = Allowance{int64(bytes), parts[4] == ""}
	return nil
}

// MarshalText is exact, unlike String.
func (a Allowance) MarshalText() ([]byte, error) {
	if a.Bytes == 0 {
		return []byte("none"), nil
	}
	return fmt.Appendf(nil, "%dB/%s", a.Bytes, a.Period()), nil
}

// Period is "day" or "month".
func (a Allowance) Period() string {
	if a.Monthly {
		return "month"
	}
	return "day"
}

func (a Allowance) String() string { return humanize.Bytes(uint64(a.Bytes)) + " a " + a.Period() }

// span returns the period that holds t.
func (a Allowance) span(t time.Time) (from, until time.Time) {
	year, month, day := t.Date()
	if a.Monthly {
		return time.Date(year, month, 1, 0, 0, 0, 0, t.Location()), time.Date(year, month+1, 1, 0, 0, 0, 0, t.Location())
	}
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location()), time.Date(year, month, day+1, 0, 0, 0, 0, t.Location())
}

// Percent is a part of a whole.
type Percent int

// UnmarshalText reads 30% and 30.
func (p *Percent) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(string(text)), "%")))
	if err != nil || n < 0 || n > 100 {
		return fmt.Errorf("%q is not a share: write a whole number from 0%% to 100%%", text)
	}
	*p = Percent(n)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (p Percent) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d%%", p), nil }

func (p Percent) of(bytes int64) int64 { return bytes * int64(p) / 100 }
