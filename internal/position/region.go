package position

import (
	"bytes"
	"io"
	"slices"
)

// region is a range of a store. Offsets and lengths come from the file, so every method cuts them
// to fit: what lies outside reads as nothing, or as the number 0.
type region struct {
	scan        *scan
	store       store
	start, size int64
}

var zeros, spaces = []byte{0}, []byte{' '}

func (r region) sub(at, length int64) region {
	if at < 0 || at > r.size {
		at = r.size
	}
	r.start += at
	r.size = max(min(length, r.size-at), 0)
	return r
}

func (r region) from(at int64) region { return r.sub(at, r.size) }

func (r region) last(length int64) region { return r.from(max(r.size-length, 0)) }

// ends returns so many bytes of each end, without overlap.
func (r region) ends(length int64) []region {
	if r.size <= 2*length {
		return []region{r}
	}
	return []region{r.sub(0, length), r.last(length)}
}

// onward returns all of r from where a part of it begins.
func (r region) onward(part region) region { return r.from(part.start - r.start) }

// has reports whether the scan goes on, and so many bytes lie at an offset.
func (r region) has(at, length int64) bool {
	return at >= 0 && length >= 0 && at <= r.size && length <= r.size-at && !r.scan.stopped()
}

func (r region) read(at, length int64) []byte {
	part := r.sub(at, length)
	if part.size == 0 || !r.scan.spend(part.size) {
		return nil
	}
	return r.store.read(part.start, part.size)
}

func (r region) text(at, length int64) string { return string(r.read(at, length)) }

func (r region) startsWith(prefix string) bool { return r.text(0, int64(len(prefix))) == prefix }

// big reads a big-endian number of so many bytes. One of eight bytes may come out negative.
func (r region) big(at, length int64) (n int64) {
	if !r.has(at, length) {
		return 0
	}
	for _, b := range r.read(at, length) {
		n = n<<8 | int64(b)
	}
	return n
}

// little is big for the other byte order.
func (r region) little(at, length int64) (n int64) {
	if !r.has(at, length) {
		return 0
	}
	for i, b := range r.read(at, length) {
		n |= int64(b) << (8 * i)
	}
	return n
}

// blank reports whether the region begins with nothing but zeros.
func (r region) blank() bool { return len(bytes.Trim(r.read(0, windowBytes), "\x00")) == 0 }

// fill overwrites the region with a repeated pattern.
func (r region) fill(pattern []byte) {
	if r.size > 0 && r.scan.spend(0) {
		r.scan.found++
		r.store.patch(Patch{Offset: r.start, Length: r.size, Data: pattern})
	}
}

// erase fills the region with zeros, unless it is so already.
func (r region) erase() {
	if r.size > windowBytes || !r.blank() {
		r.fill(zeros)
	}
}

// replace overwrites the beginning of the region with head, and the rest with zeros.
func (r region) replace(head []byte) {
	r.sub(0, int64(len(head))).fill(head)
	r.from(int64(len(head))).fill(zeros)
}

// rewrite patches the region where it differs from cleaned, which is as long.
func (r region) rewrite(cleaned []byte) {
	original := r.read(0, r.size)
	for at := 0; at < len(original); at++ {
		if original[at] == cleaned[at] {
			continue
		}
		// Changes that lie close together make one patch.
		end := at + 1
		for next := end; next < len(original) && next < end+16; next++ {
			if original[next] != cleaned[next] {
				end = next + 1
			}
		}
		r.sub(int64(at), int64(end-at)).fill(slices.Clone(cleaned[at:end]))
		at = end
	}
}

// once runs parse, unless the region has been parsed as this kind before.
func (r region) once(kind string, parse func()) {
	if r.size > 0 && r.scan.firstVisit(visit{kind, r.store, r.start, r.size}) {
		r.scan.nested(parse)
	}
}

// cleanCopy runs clean on data instead of the file. It returns nil if data holds no position.
func (s *scan) cleanCopy(data []byte, clean func(region)) []byte {
	memory := &memoryStore{original: data}
	s.nested(func() { clean(region{scan: s, store: memory, size: int64(len(data))}) })
	// The record of visits refers to the store, and must not keep its data alive.
	cleaned := memory.cleaned
	*memory = memoryStore{}
	return cleaned
}

// load returns all of the region, or withholds the file if that is too much.
func (r region) load() []byte {
	if r.size > maxLoaded {
		r.scan.withhold(tooIntricate)
	}
	return r.read(0, r.size)
}

// unpack returns as much as a decompressor yields before any error, which is all that a reader gets.
func (s *scan) unpack(packed io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(packed, maxLoaded+1))
	if len(data) > maxLoaded || s.depth > maxDepth/4 {
		s.withhold(tooIntricate)
	}
	if !s.spend(int64(len(data)) + windowBytes) {
		return nil
	}
	return data
}

// join returns the parts as one region.
func (s *scan) join(parts []region) region {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part region) bool { return part.size == 0 })
	if len(parts) == 1 {
		return parts[0]
	}
	joined := &joinedStore{parts: parts}
	var size int64
	for _, part := range parts {
		size += part.size
		joined.ends = append(joined.ends, size)
	}
	return region{scan: s, store: joined, size: size}
}

// narrow returns the region as UTF-16, whose less significant bytes are at low: 0 or 1.
func (r region) narrow(low int) region {
	return region{scan: r.scan, store: &narrowStore{wide: r, low: low}, size: r.size / 2}
}
