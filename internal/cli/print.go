package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/skip2/go-qrcode"
)

// IsTerminal reports whether f is one that can be drawn on.
func IsTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) && os.Getenv("TERM") != "dumb" }

// IsInteractive reports whether a person at a terminal can be asked a question.
func IsInteractive() bool {
	return isatty.IsTerminal(os.Stdin.Fd()) && isatty.IsTerminal(os.Stderr.Fd())
}

// PrintQR draws an address as a QR code, unless it is too long for one.
func PrintQR(to *os.File, address string) {
	code, err := qrcode.New(address, qrcode.Low)
	if err != nil {
		return
	}
	for line := range strings.Lines(code.ToSmallString(false)) {
		if line = strings.TrimSuffix(line, "\n"); IsTerminal(to) {
			line = "\x1b[97;40m" + line + "\x1b[0m" // A light theme would turn it inside out.
		}
		fmt.Fprintln(to, line)
	}
}

// PrintJSON writes a command's result.
func PrintJSON(result any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
