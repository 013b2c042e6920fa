package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
)

// stallOn asks for a file compressed, and takes nothing of the body.
func (f *virtualField) stallOn(path string) *http.Response {
	request := must(http.NewRequest(http.MethodGet, f.site+path, nil))
	request.Header.Set("Accept-Encoding", "gzip")
	return must(f.reader.Do(request))
}

func isGzipped(r *http.Response) bool { return r.Header.Get("Content-Encoding") == "gzip" }

// decodedBody closes the response.
func decodedBody(r *http.Response) []byte {
	defer r.Body.Close()
	if isGzipped(r) {
		return must(io.ReadAll(must(gzip.NewReader(r.Body))))
	}
	return must(io.ReadAll(r.Body))
}

func TestStalledReadersHoldOnlySoManyEncoders(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		text := noisyText("log", 12_000_000)
		f.write("log.txt", text)
		f.await(time.Minute, "log.txt", text)
		var stalled []*http.Response
		var encoders int
		for range 60 {
			r := f.stallOn("log.txt")
			stalled = append(stalled, r)
			if isGzipped(r) {
				encoders++
			}
		}
		if encoders == 0 || encoders > 16 {
			f.t.Errorf("%d stalled readers hold an encoder", encoders)
		}
		for i, r := range stalled {
			if (i == 0 || i == len(stalled)-1) && !bytes.Equal(decodedBody(r), text) {
				f.t.Errorf("reader %d has got other bytes", i)
			}
			_ = r.Body.Close()
		}
		time.Sleep(time.Second)
		r := f.stallOn("log.txt")
		defer r.Body.Close()
		if !isGzipped(r) {
			f.t.Error("the encoders have not been given back")
		}
	})
}

func TestStalledReadersPinOnlySoManyBodies(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		var pinned int64
		text := noisyText("log", 8_000_000)
		for i := range 5 {
			name := fmt.Sprint(i, ".txt")
			f.write(name, text)
			f.await(time.Minute, name, text)
			r := f.stallOn(name)
			defer r.Body.Close()
			if isGzipped(r) {
				pinned += r.ContentLength
			} else if !bytes.Equal(decodedBody(r), text) {
				f.t.Errorf("%s has other bytes", name)
			}
		}
		if pinned == 0 || pinned > 24<<20 {
			f.t.Errorf("stalled readers pin %d bytes", pinned)
		}
	})
}
