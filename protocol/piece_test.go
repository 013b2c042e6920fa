package protocol

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"
)

func TestPieceHeaderIsReadWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := PieceHeader{versions.Draw(t, "version"), Range{
			rapid.Int64Range(0, MaxFileBytes).Draw(t, "start"), rapid.Int64Range(1, MaxPieceBytes).Draw(t, "length"),
		}, rapid.Bool().Draw(t, "whole")}
		wire := header.Append(nil)
		body := bytes.NewReader(append(wire, "data"...))
		if got, err := ReadPieceHeader(body); err != nil || got != header || body.Len() != len("data") {
			t.Fatalf("got %+v, %v, with %d bytes left", got, err, body.Len())
		}
		for length := range len(wire) {
			want := io.ErrUnexpectedEOF
			if length == 0 {
				want = io.EOF
			}
			if _, err := ReadPieceHeader(bytes.NewReader(wire[:length])); !errors.Is(err, want) {
				t.Fatalf("cut to %d bytes: %v, want %v", length, err, want)
			}
		}
	})
}

func TestBadPieceHeaders(t *testing.T) {
	header := func(start, length int64) []byte {
		return PieceHeader{Version{1, 1}, Range{start, length}, false}.Append(nil)
	}
	for what, c := range map[string]struct {
		wire []byte
		want Code
	}{
		"unknown kind":   {[]byte{3, 1, 1, 0, 1}, CodeBadMessage},
		"empty":          {header(0, 0), CodeTooLarge},
		"too long":       {header(0, MaxPieceBytes+1), CodeTooLarge},
		"negative start": {header(-1, 1), CodeBadMessage},
	} {
		if _, err := ReadPieceHeader(bytes.NewReader(c.wire)); CodeOf(err) != c.want {
			t.Errorf("%s: got %v, want %s", what, err, c.want)
		}
	}
}
