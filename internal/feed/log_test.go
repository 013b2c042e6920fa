package feed

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// numbered ends the log, and returns what r has yet to read as "NUMBER:TEXT".
func numbered(t *testing.T, r *Reader) (all []string) {
	r.log.Close()
	r.Forward(t.Context(), func(first int64, lines []string) error {
		for i, line := range lines {
			all = append(all, fmt.Sprint(first+int64(i), ":", line))
		}
		return nil
	})
	return all
}

func TestRepeatsAreDroppedAndGapsKeepTheirNumbers(t *testing.T) {
	l := NewLog()
	r := l.Reader()
	l.Put(0, "a", "b")
	l.Put(1, "b", "c")
	l.Put(7, "d")
	if got, want := numbered(t, r), []string{"0:a", "1:b", "2:c", "7:d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	l.Put(8, "after the end")
	if l.Next() != 8 || r.Due() != 8 {
		t.Errorf("the next line is %d and %d bytes were due, want 8 and 8", l.Next(), r.Due())
	}
}

func TestNewReaderStartsWithTheRecentLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLog()
		for i := range 30 {
			l.Put(int64(i), strconv.Itoa(i))
		}
		prompt := l.Reader()
		time.Sleep(recentTime)
		late := l.Reader()
		if got := numbered(t, prompt); len(got) != 30 {
			t.Errorf("a reader that came with the lines got %q", got)
		}
		if got := numbered(t, late); len(got) != recentLines || got[0] != "20:20" {
			t.Errorf("a late reader got %q", got)
		}
	})
}

func TestLogIsBoundedAndASlowReaderSkipsAhead(t *testing.T) {
	for _, c := range []struct{ lineBytes, kept int }{{1023, keptBytes / 1024}, {0, keptLines}} {
		l := NewLog()
		r, line := l.Reader(), strings.Repeat("x", c.lineBytes)
		l.Put(0, slices.Repeat([]string{line}, c.kept+5)...)
		if got := numbered(t, r); len(got) != c.kept || got[0] != "5:"+line {
			t.Errorf("of lines of %d bytes, %d were kept from %.9q on; want %d from 5", c.lineBytes, len(got), got[0], c.kept)
		}
	}
}
