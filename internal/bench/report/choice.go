package report

import (
	"fmt"
	"slices"
	"strings"
)

// Among refuses a value of a flag that is not a known one, and lists those.
func Among(flag string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s %q is unknown: choose from %s", flag, name, strings.Join(known, ", "))
		}
	}
	return nil
}
