// Package report is what the benchmarks' commands share: Markdown tables, units,
// verdicts and medians.
package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
)

// Header begins a table.
func Header(w io.Writer, titles ...string) {
	Row(w, titles...)
	fmt.Fprintln(w, strings.Repeat("|---", len(titles))+"|")
}

// Row prints one line of a table.
func Row(w io.Writer, cells ...string) {
	line := "|"
	for _, cell := range cells {
		line += " " + strings.ReplaceAll(cli.Printable(cell), "|", `\|`) + " |"
	}
	fmt.Fprintln(w, line)
}

// Seconds writes a time to a tenth of a second.
func Seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

// Percent writes a share.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Bytes writes a size in decimal units, to four digits.
func Bytes(size int64) string {
	value, units := float64(size), []string{"B", "KB", "MB", "GB"}
	for len(units) > 1 && value >= 1000 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.4g %s", value, units[0])
}
