package redact

import (
	"os"
	"strings"
	"unsafe"
)

// Usage masks the addresses among a command's arguments in an error about them. An address that the
// shell has split at a space in its password is masked in both parts.
func Usage(message string, arguments []string) string {
	afterAddress := false
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			_, argument, _ = strings.Cut(argument, "=")
		}
		shown, secret := split(argument)
		if secret == "" && afterAddress && strings.ContainsAny(argument, "@&=") {
			shown = mask
		}
		afterAddress = afterAddress || secret != ""
		if shown != argument {
			message = replace(message, argument, shown)
		}
	}
	return message
}

// Conceal overwrites an address in this process's command line, which every account on a Unix system
// can read. It returns a copy, since the given string may share its memory with that line.
func Conceal(address string) string {
	address = strings.Clone(address)
	shown, secret := split(address)
	if secret == "" {
		return address
	}
	for _, argument := range os.Args[1:] {
		if !strings.HasSuffix(argument, address) {
			continue
		}
		// The strings of os.Args point into the memory from which the system reads the command line.
		line := unsafe.Slice(unsafe.StringData(argument), len(argument))
		copy(line[len(argument)-len(address):], shown+strings.Repeat(" ", len(address)))
	}
	return address
}
