package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// Rate is a flag's value in bytes a second.
type Rate int64

var rateSyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) *((?i:[kmg]i?)?)(B|b|(?i:bits?|bytes?))(?i:/s|/sec|ps)?$`)

// UnmarshalText reads rates such as 250KB/s, 2Mbit/s and 800kbps. It insists on a
// unit, since a bare 250k is bits to some people and bytes to others.
func (r *Rate) UnmarshalText(text []byte) error {
	parts := rateSyntax.FindStringSubmatch(strings.TrimSpace(string(text)))
	if parts == nil {
		return fmt.Errorf("%q is not a rate: write it like 250KB/s or 2Mbit/s", text)
	}
	amount, err := humanize.ParseBytes(parts[1] + parts[2])
	if err != nil {
		return fmt.Errorf("%q is not a rate: %w", text, err)
	}
	if parts[3] == "b" || strings.HasPrefix(strings.ToLower(parts[3]), "bit") {
		amount /= 8
	}
	if amount < 1 || amount > 1<<40 {
		return fmt.Errorf("%q is out of range: give a rate between 1B/s and 1TB/s", text)
	}
	*r = Rate(amount)
	return nil
}

func (r Rate) String() string { return humanize.Bytes(uint64(max(r, 0))) + "/s" }
