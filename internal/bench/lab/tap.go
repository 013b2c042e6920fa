package lab

import "encoding/binary"

// Counts are bytes that the hosts have given the link.
type Counts struct {
	// Acknowledged is the TCP payload that has reached the upload port in order, by
	// the server's own acknowledgements. What came twice counts once.
	Acknowledged int64
	// Datagrams is the size of the IP packets of UDP that the field has sent, whether
	// or not the link lost them.
	Datagrams int64
	// Up and Down are what the link carries to the other end. A packet that it
	// drops does not count; one that it carries twice counts twice.
	Up, Down Traffic
}

// Traffic is the size of IP packets, and of the TCP payload within them.
type Traffic struct{ IP, Payload int64 }

// Both is the sum of the two directions.
func (c Counts) Both() Traffic { return Traffic{c.Up.IP + c.Down.IP, c.Up.Payload + c.Down.Payload} }

const (
	protocolTCP, protocolUDP  = 6, 17
	flagSYN, flagRST, flagACK = 0x02, 0x04, 0x10
	// Neither an IPv4 header nor a TCP header is shorter than headerBytes.
	headerBytes = 20
)

// tap reads packets' headers.
type tap struct {
	Counts
	port uint16
	// highest is each connection's highest acknowledgement, by the field's port.
	highest map[uint16]uint32
}

func newTap(port uint16) tap { return tap{port: port, highest: map[uint16]uint32{}} }

// see counts a packet, and reports whether it is IPv4.
func (t *tap) see(packet []byte, up bool) bool {
	if len(packet) < headerBytes || packet[0]>>4 != 4 {
		return false
	}
	segment := afterHeader(packet)
	switch protocol := packet[9]; {
	case up && protocol == protocolUDP:
		t.Datagrams += int64(len(packet))
	case !up && protocol == protocolTCP && len(segment) >= headerBytes && binary.BigEndian.Uint16(segment) == t.port:
		t.acknowledge(binary.BigEndian.Uint16(segment[2:]), binary.BigEndian.Uint32(segment[8:]), segment[13])
	}
	return true
}

// carry counts a packet that see has passed and the link will deliver.
func (t *tap) carry(packet []byte, up bool) {
	traffic := &t.Down
	if up {
		traffic = &t.Up
	}
	traffic.IP += int64(len(packet))
	if segment := afterHeader(packet); packet[9] == protocolTCP && len(segment) >= headerBytes {
		traffic.Payload += int64(max(len(segment)-4*int(segment[12]>>4), 0))
	}
}

func afterHeader(packet []byte) []byte { return packet[min(4*int(packet[0]&0xf), len(packet)):] }

func (t *tap) acknowledge(connection uint16, number uint32, flags byte) {
	highest, known := t.highest[connection]
	switch gain := int32(number - highest); {
	case flags&(flagACK|flagRST) != flagACK:
	case flags&flagSYN != 0:
		t.highest[connection] = number
	case known && gain > 0:
		t.highest[connection] = number
		t.Acknowledged += int64(gain)
	}
}
