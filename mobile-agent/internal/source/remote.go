package source

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/fieldcast/fieldcast/internal/redact"
)

// transports are the protocols that the script and a URL's own protocol may use.
const transports = "pipe,tcp,udp,tls,dtls,rtp,srtp,http,https,httpproxy,crypto,data,ffrtmphttp,ffrtmpcrypt"

// remote returns the input at a URL. Every account on the computer can read ffmpeg's command line, so
// ffmpeg gets the URL on its standard input, as a script of the concat format with one entry.
func remote(text string) (input, error) {
	name := redact.Address(text)
	u, err := url.Parse(text)
	if err != nil || strings.ContainsFunc(text, unicode.IsControl) || endsEarly(u) {
		// The parser's error is left out, because it quotes a part of the password.
		return input{}, fmt.Errorf("%s is not a valid URL: give --input one like rtsp://USER:PASSWORD@192.168.1.20/stream, "+
			"and in the password write # as %%23, / as %%2F, ? as %%3F, a space as %%20 and %% as %%25", name)
	}
	in := input{name: name, url: text, address: "pipe:0", recorded: u.Scheme == "http" || u.Scheme == "https" || u.Scheme == "file"}
	in.options = []string{"-f", "concat", "-safe", "0", "-auto_convert", "0", "-protocol_whitelist", u.Scheme + "," + transports}
	in.script = "ffconcat version 1.0\nfile '" + strings.ReplaceAll(text, "'", `'\''`) + "'\n"
	if u.Scheme == "rtsp" {
		// What is lost on the way from a camera cannot be repaired afterwards.
		in.script += "option rtsp_flags prefer_tcp\n"
	}
	return in, nil
}

// endsEarly reports whether a # or a ? seems to stand in a password, where ffmpeg would cut the URL short.
// Elsewhere a # can be meant: SRT's stream IDs begin with one.
func endsEarly(u *url.URL) bool {
	switch {
	case u.Scheme == "srt":
		return false
	case strings.HasPrefix(u.Scheme, "http") && u.Fragment != "":
		return true
	}
	beforeQuery, _, _ := strings.Cut(u.RawQuery, "=")
	return u.Path == "" && strings.Contains(beforeQuery+u.Fragment, "@")
}
