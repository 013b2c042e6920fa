package chunks

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fieldcast/fieldcast/protocol"
)

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func version(data []byte, writeSize int) Version {
	v := Version{Content: protocol.Content{Digest: sha256.Sum256(data), Size: int64(len(data))}}
	if len(data) >= LeastFile {
		splitter := NewSplitter()
		for part := range slices.Chunk(data, writeSize) {
			_, _ = splitter.Write(part)
		}
		v.List = splitter.List()
	}
	return v
}

// toSend checks that the runs are true and in order, and returns the bytes that they leave.
func toSend(t *testing.T, base, next []byte, most int) int {
	t.Helper()
	runs := Match(version(base, 1000), version(next, 32<<10), bytes.NewReader(next), most)
	left, end := len(next), int64(0)
	for _, r := range runs {
		if len(runs) > most || r.Length <= 0 || r.Start < end || !bytes.Equal(next[r.Start:r.End()], base[r.From:r.From+r.Length]) {
			t.Fatalf("%+v is false, in %+v", r, runs)
		}
		left, end = left-int(r.Length), r.End()
	}
	return left
}

func TestAnEditCostsLittleMoreThanItself(t *testing.T) {
	const size = 2_000_000
	base, extra, zeros := noise(1, size), noise(2, 1000), make([]byte, size)
	for name, c := range map[string]struct {
		base, next []byte
		most       int
	}{
		"append":                 {base, slices.Concat(base, extra), 1000},
		"append to a small file": {base[:5000], base[:6000], 1000},
		"outgrow being small":    {base[:LeastFile-1], base[:LeastFile+999], 1000},
		"append to zeros":        {zeros, slices.Concat(zeros, extra), 1000},
		"insert":                 {base, slices.Concat(base[:size/2], extra, base[size/2:]), 2 * mostChunk},
		"insert and append":      {base, slices.Concat(extra, base, extra), 2 * mostChunk},
		"swap the halves":        {base, slices.Concat(base[size/2:], base[:size/2]), 4 * mostChunk},
		"truncate":               {base, base[:size/2], mostChunk},
	} {
		if got := toSend(t, c.base, c.next, 2); got > c.most {
			t.Errorf("%s: %d bytes to send, want at most %d", name, got, c.most)
		}
	}
}

func TestRunsAreTrueAfterAnyEdits(t *testing.T) {
	for seed := range byte(60) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		base := noise(seed, 1+random.IntN(1<<(10+random.IntN(11))))
		next := slices.Clone(base)
		for range random.IntN(8) {
			at := random.IntN(len(next) + 1)
			next = slices.Replace(next, at, min(at+random.IntN(5000), len(next)), noise(^seed, 1+random.IntN(5000))...)
		}
		toSend(t, base, next, 1+random.IntN(6))
	}
}

func TestAListGrowsMoreSlowlyThanItsFile(t *testing.T) {
	splitter, zeros := NewSplitter(), make([]byte, leastChunk)
	for range 3 * doubleAfter {
		_, _ = splitter.Write(zeros)
	}
	if got := splitter.List().count(); got != 2*doubleAfter {
		t.Errorf("%d chunks, want %d", got, 2*doubleAfter)
	}
}
