package blob

import (
	"sync"
	"sync/atomic"
)

// A large buffer saves system calls, but a reader who stalls keeps it. So only
// mostLarge are in use at a time, and further readers get one of a single block.
const (
	largeBytes = 16 * checkedBytes
	mostLarge  = 32
)

var (
	largeBuffers = sync.Pool{New: func() any { return new([largeBytes]byte) }}
	smallBuffers = sync.Pool{New: func() any { return new([checkedBytes]byte) }}
)

// buffers counts the large buffers that a store's readers hold.
type buffers struct{ large atomic.Int32 }

// take returns a buffer of whole blocks, for copying about so many bytes.
func (b *buffers) take(bytes int64) (buffer []byte, release func()) {
	if bytes > checkedBytes {
		if b.large.Add(1) <= mostLarge {
			large := largeBuffers.Get().(*[largeBytes]byte)
			return large[:], func() {
				largeBuffers.Put(large)
				b.large.Add(-1)
			}
		}
		b.large.Add(-1)
	}
	small := smallBuffers.Get().(*[checkedBytes]byte)
	return small[:], func() { smallBuffers.Put(small) }
}
