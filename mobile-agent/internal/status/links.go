package status

import "github.com/dustin/go-humanize/english"

// UnheardRevocations says what it means that home has yet to hear of some revocations.
func UnheardRevocations(links int) string {
	return english.Plural(links, "revoked link still works", "revoked links still work") + ", until home has heard"
}
