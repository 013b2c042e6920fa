package rtcpeer

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"time"
)

// A synthetic packet's payload is the codec's own header, so that other relays
// take it, then the fields of a label, then filler. No decoder could play it. The
// fields are in hexadecimal, since relays of H.264 take runs of zeros for start codes.
const (
	codecHeaderBytes = 4
	mark             = "fcst"
	fieldBytes       = 17
	labelBytes       = codecHeaderBytes + len(mark) + 2*fieldBytes
	maxPayloadBytes  = 1180
)

// label says which part of which frame a packet is.
type label struct {
	frame       uint32
	part, parts uint16
	key         bool
	sent        time.Time
}

func (l label) payload(h264 bool, size int) []byte {
	b := binary.BigEndian.AppendUint32(nil, l.frame)
	b = binary.BigEndian.AppendUint16(b, l.part)
	b = binary.BigEndian.AppendUint16(b, l.parts)
	b = binary.BigEndian.AppendUint64(b, uint64(l.sent.UnixNano()))
	b = hex.AppendEncode(append(l.codecHeader(h264), mark...), append(b, bit(l.key)))
	return append(b, bytes.Repeat([]byte{0xaa}, max(size-len(b), 0))...)
}

func (l label) codecHeader(h264 bool) []byte {
	if h264 { // Each packet is a slice of its own: IDR or not.
		return []byte{0x61 + 4*bit(l.key), 0x80 * bit(l.part == 0), 0xaa, 0xaa}
	}
	return []byte{0x10 * bit(l.part == 0), 0x11 - bit(l.key), 0xaa, 0xaa}
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func readLabel(payload []byte) (l label, ok bool) {
	if len(payload) < labelBytes {
		return l, false
	}
	b, ok := bytes.CutPrefix(payload[codecHeaderBytes:], []byte(mark))
	if !ok {
		return l, false
	}
	b, err := hex.AppendDecode(nil, b[:2*fieldBytes])
	if err != nil {
		return l, false
	}
	return label{
		frame: binary.BigEndian.Uint32(b), part: binary.BigEndian.Uint16(b[4:]), parts: binary.BigEndian.Uint16(b[6:]),
		sent: time.Unix(0, int64(binary.BigEndian.Uint64(b[8:]))), key: b[16] == 1,
	}, true
}
