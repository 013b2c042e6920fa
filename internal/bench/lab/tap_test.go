package lab

import (
	"encoding/binary"
	"testing"
)

func acknowledgement(from, to uint16, number uint32, flags byte) []byte {
	p := make([]byte, 2*headerBytes)
	p[0], p[9], p[headerBytes+13] = 0x45, protocolTCP, flags
	binary.BigEndian.PutUint16(p[headerBytes:], from)
	binary.BigEndian.PutUint16(p[headerBytes+2:], to)
	binary.BigEndian.PutUint32(p[headerBytes+8:], number)
	return p
}

func TestEachUploadedByteCountsOnce(t *testing.T) {
	tap := newTap(8443)
	for _, p := range [][]byte{
		acknowledgement(8443, 1, 1<<32-100, flagSYN|flagACK), acknowledgement(8443, 2, 5000, flagSYN|flagACK), acknowledgement(8444, 3, 0, flagSYN|flagACK),
		acknowledgement(8443, 1, 900, flagACK), acknowledgement(8443, 1, 900, flagACK), acknowledgement(8443, 1, 400, flagACK),
		acknowledgement(8443, 2, 5030, flagACK), acknowledgement(8443, 2, 9000, flagRST|flagACK), acknowledgement(8444, 3, 7000, flagACK),
	} {
		tap.see(p, false)
	}
	if tap.Acknowledged != 1030 {
		t.Errorf("counted %d bytes", tap.Acknowledged)
	}
}

func TestTrafficSetsPayloadApartFromHeaders(t *testing.T) {
	segment := func(options, payload int) []byte {
		p := append(acknowledgement(1, 2, 0, flagACK), make([]byte, options+payload)...)
		p[headerBytes+12] = byte((headerBytes+options)/4) << 4
		return p
	}
	datagram := segment(0, 60)
	datagram[9] = protocolUDP
	tap := newTap(8443)
	tap.carry(segment(12, 1000), true)
	tap.carry(datagram, true)
	tap.carry(segment(12, 0), false)
	tap.carry(segment(0, 7), false)
	if tap.Up != (Traffic{1152, 1000}) || tap.Down != (Traffic{99, 7}) || tap.Both() != (Traffic{1251, 1007}) {
		t.Errorf("counted %+v", tap.Counts)
	}
}
