// Package redact keeps the secrets of a camera's address out of messages and the process list.
//
// Cameras put passwords and keys before the host, in the path and in the query, under names that
// no list could cover. So nothing of an address is shown but its scheme, host and port.
package redact

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const (
	mask = "***"
	// shortestWord is the length under which a word of a secret is too common to mask on its own.
	shortestWord = 3
	// shortestQuote is the least that a message leaves of a long address.
	shortestQuote = 40
)

var (
	// A scheme has two letters or more, which a Windows drive has not.
	scheme      = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:/+`)
	hostAndPort = regexp.MustCompile(`^([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?$`)
	// schemeless matches a login, a query or a setting, as in an address whose scheme was left out.
	schemeless = regexp.MustCompile(`:.*@|\?.*=|/[^/]*(?i:pass|pwd|token|key)[^/]*=`)
	anyURL     = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]+://\S*[^\s'"),.:]`)
	word       = regexp.MustCompile(`[\pL\pN]+`)
)

// split returns an address as it may be shown, and the part of it that may not. The address need not be valid.
func split(address string) (shown, secret string) {
	prefix := scheme.FindString(address)
	if prefix == "" && !schemeless.MatchString(address) {
		return address, ""
	}
	rest := address[len(prefix):]
	end := strings.IndexAny(rest+"/", "/?#")
	hostStart := strings.LastIndexByte(rest[:end], '@') + 1
	login, host, tail := rest[:hostStart], rest[hostStart:end], rest[end:]
	// With an @ further on, what looks like the host may be a part of the password.
	if !hostAndPort.MatchString(host) || strings.Contains(tail, "@") {
		return prefix + mask, rest
	}
	shown = prefix + host
	if login != "" {
		shown = prefix + mask + "@" + host
	}
	if len(tail) <= 1 {
		return shown + tail, login
	}
	return shown + "/" + mask, login + tail
}

// replace puts shown in the place of an address, also where a message has escaped that or cut it short.
func replace(message, address, shown string) string {
	quoted := strconv.Quote(address)
	for _, form := range []string{address, quoted[1 : len(quoted)-1]} {
		for len(form) > shortestQuote && !strings.Contains(message, form) {
			form = form[:len(form)-1]
		}
		message = strings.ReplaceAll(message, form, shown)
	}
	return message
}

// Address returns a camera's address without its secrets. The name of a file stays as it is.
func Address(address string) string {
	shown, _ := split(address)
	return shown
}

// Text masks every URL in a message. It also masks the given addresses, and any word of their
// secrets that the message repeats by itself, as ffmpeg does with a part that it has misread.
func Text(message string, addresses ...string) string {
	secrets, public := map[string]bool{}, map[string]bool{}
	for _, address := range addresses {
		shown, secret := split(address)
		if secret == "" {
			continue
		}
		message = replace(message, address, shown)
		decoded, _ := url.PathUnescape(secret) // A secret that cannot be decoded appears only as it is.
		for _, w := range word.FindAllString(secret+" "+decoded, -1) {
			secrets[w] = len(w) >= shortestWord
		}
		for _, w := range word.FindAllString(shown, -1) {
			public[w] = true
		}
	}
	message = anyURL.ReplaceAllStringFunc(message, Address)
	return word.ReplaceAllStringFunc(message, func(w string) string {
		if secrets[w] && !public[w] {
			return mask
		}
		return w
	})
}
