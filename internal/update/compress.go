package update

import (
	"io"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress"
	"github.com/klauspost/compress/zstd"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// A transfer is compressed if any of so many samples has fewer than noisyBits a byte.
	samples, sampleBytes, noisyBits = 8, 4 << 10, 7.5
	// Below leastPacked bytes, the compressor's own framing outweighs its gain.
	leastPacked = 200
	// The best level takes 40 MB, and a core for about 10 MB/s. So one lane at a time
	// has it, on a link below slowLink, for at least leastBest bytes.
	slowLink, leastBest = 1 << 20, 32 << 10
)

func length(spans []span) (sum int64) {
	for _, s := range spans {
		sum += s.Length
	}
	return sum
}

// sample reports whether the spans are worth compressing.
func (s *Sender) sample(spans []span) bool {
	total, buffer := length(spans), make([]byte, sampleBytes)
	if total < leastPacked {
		return false
	}
	var passed int64
	for i := range int64(samples) {
		at := total * i / samples
		for ; at >= passed+spans[0].Length; spans = spans[1:] {
			passed += spans[0].Length
		}
		source, err := s.Open(spans[0].Request)
		if err != nil {
			continue // Its lane will say so.
		}
		n, _ := source.ReadAt(buffer, spans[0].Start+max(min(at-passed, spans[0].Length-sampleBytes), 0))
		if _ = source.Close(); float64(compress.ShannonEntropyBits(buffer[:n])) < noisyBits*float64(n) {
			return true
		}
	}
	return false
}

// packer lends encoders to lanes.
type packer struct {
	slow, bestTaken atomic.Bool
	better, best    sync.Pool
}

type encoder struct {
	*zstd.Encoder
	best bool
}

func (p *packer) take(to io.Writer, spans []span) *encoder {
	pool, level, window := &p.better, zstd.SpeedBetterCompression, protocol.MaxWindowBytes/2
	best := p.slow.Load() && length(spans) >= leastBest && p.bestTaken.CompareAndSwap(false, true)
	if best {
		pool, level, window = &p.best, zstd.SpeedBestCompression, protocol.MaxWindowBytes
	}
	e, ok := pool.Get().(*encoder)
	if !ok {
		// Only a wrong option fails. Each piece has a digest, so the stream needs none.
		made, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
		e = &encoder{made, best}
	}
	e.Reset(to)
	return e
}

func (p *packer) release(e *encoder) {
	switch {
	case e == nil:
	case e.best:
		p.best.Put(e)
		p.bestTaken.Store(false)
	default:
		p.better.Put(e)
	}
}
