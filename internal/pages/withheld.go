package pages

import (
	"net/http"
	"strconv"
	"time"
)

// Withheld writes the page that takes the place of a file whose position cannot be taken out.
func Withheld(w http.ResponseWriter) {
	Notice(w, http.StatusForbidden, "Withheld", "This file may say where it was made, and that cannot be taken out of it. "+
		"It is not shown unless its publisher replaces it, or makes positions public.")
}

// HeldBack writes the page that takes the place of a file which the publisher's data budget holds back.
func HeldBack(w http.ResponseWriter, until time.Time) {
	// The page looks again sooner, since the publisher may raise the budget or send this file first.
	const longestReload = 60
	seconds := max(until.Unix()-time.Now().Unix(), 1)
	w.Header().Set("Retry-After", strconv.FormatInt(seconds, 10))
	text := "The publisher's data budget holds this file back until " + moment(until) +
		". It may come sooner if it is small or urgent. This page tries again by itself."
	noticePage.write(w, http.StatusServiceUnavailable, map[string]any{"Title": "Held back", "Text": text, "Retry": min(seconds, longestReload)})
}

// moment words the end of a wait. It rounds up, so that the wait is over by then.
func moment(t time.Time) string {
	return t.Add(time.Minute - time.Second).UTC().Format("2 Jan 2006, 15:04 UTC")
}
