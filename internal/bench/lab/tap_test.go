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
