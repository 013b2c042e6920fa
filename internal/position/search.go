package position

import (
	"bytes"
	"cmp"
	"slices"
)

// windowBytes is how much is searched at a time. No needle is longer than overlapBytes.
const windowBytes, overlapBytes = 64 << 10, 64

// search calls visit for each place of a needle, in order. It goes on from the offset that visit
// returns, if that lies further on. With fold, needles in lower case match either case.
func (r region) search(needles []string, fold bool, visit func(needle string, at int64) (next int64)) {
	type hit struct {
		needle string
		at     int64
	}
	var next int64
	for base := int64(0); r.has(base, 1); base = max(base+windowBytes, next) {
		window := r.read(base, windowBytes+overlapBytes)
		if fold {
			window = lowerASCII(window)
		}
		var hits []hit
		for _, needle := range needles {
			for at := 0; ; at++ {
				distance := bytes.Index(window[at:], []byte(needle))
				at += distance
				if distance < 0 || at >= windowBytes {
					break
				}
				hits = append(hits, hit{needle, base + int64(at)})
			}
		}
		slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(a.at, b.at) })
		for _, h := range hits {
			if h.at >= next && r.scan.spend(stepWork) {
				next = visit(h.needle, h.at)
			}
		}
	}
}

// index returns the offset of the first of the needles, or -1.
func (r region) index(needles ...string) int64 {
	first := int64(-1)
	r.search(needles, false, func(_ string, at int64) int64 {
		first = at
		return r.size
	})
	return first
}

// lowerASCII keeps every offset, which bytes.ToLower does not.
func lowerASCII(data []byte) []byte {
	lower := make([]byte, len(data))
	for i, b := range data {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		lower[i] = b
	}
	return lower
}
