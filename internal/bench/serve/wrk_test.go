package serve

import (
	"strings"
	"testing"
)

func TestOnlyACleanRunOfWrkHasARate(t *testing.T) {
	const head = "Running 4s test @ http://127.0.0.1:8080/a\n  1 threads and 64 connections\n  44130 requests in 4.00s, 178.02MB read\n"
	const tail = "Requests/sec:  11032.50\nTransfer/sec:     44.50MB\n"
	if rate, err := parseWrk(head + tail); rate != 11032.5 || err != nil {
		t.Errorf("got %v, %v", rate, err)
	}
	for out, cause := range map[string]string{
		head + "  Socket errors: connect 0, read 3, write 0, timeout 0\n" + tail: "read 3",
		head + "  Non-2xx or 3xx responses: 17\n" + tail:                         "responses: 17",
		head + "Requests/sec:      0.00\n":                                       "no rate",
		head:                                                                     "no rate",
	} {
		if _, err := parseWrk(out); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
