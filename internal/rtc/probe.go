package rtc

import (
	"encoding/binary"
	"time"

	"github.com/pion/rtcp"
)

// A probe is an RTCP APP packet that holds a number. Its echo adds the time of its
// arrival. It shares the media's path and keys, and so meets the media's queue.
const (
	probeName             = "fcst"
	probeType, echoType   = 0, 1
	probeBytes, echoBytes = 4, 12
	// What a packet takes on the wire beyond its own bytes: IPv4, UDP and SRTP's tag.
	wireBytes = 20 + 8 + 16
	// appBytes are the header of an APP packet, and SRTCP's index.
	appBytes = 12 + 4
)

// Gauge follows what Push puts on the uplink.
type Gauge interface {
	// Charge is told the size on the wire of each packet, just before it goes.
	Charge(size int)
	// Offer is given a way to send probes once media flows, until withdraw is called.
	Offer(probe func(number uint32)) (withdraw func())
	// Echo is told when a probe arrived, by the peer's clock.
	Echo(number uint32, arrived time.Time)
}

func (o *outlet) probe(number uint32) {
	o.subscriber.gauge.Charge(wireBytes + appBytes + probeBytes)
	_ = o.subscriber.pc.WriteRTCP([]rtcp.Packet{ // A probe may be lost like any other packet.
		&rtcp.ApplicationDefined{SubType: probeType, SSRC: o.ssrc, Name: probeName, Data: binary.BigEndian.AppendUint32(nil, number)},
	})
}

// echo returns the answer to p, or nil if that is no probe.
func echo(p *rtcp.ApplicationDefined) rtcp.Packet {
	if p.Name != probeName || p.SubType != probeType || len(p.Data) < probeBytes {
		return nil
	}
	data := binary.BigEndian.AppendUint64(p.Data[:probeBytes:probeBytes], uint64(time.Now().UnixMicro()))
	return &rtcp.ApplicationDefined{SubType: echoType, SSRC: p.SSRC, Name: probeName, Data: data}
}

func (o *outlet) hearEcho(p *rtcp.ApplicationDefined) {
	if gauge := o.subscriber.gauge; gauge != nil && p.Name == probeName && p.SubType == echoType && len(p.Data) >= echoBytes {
		gauge.Echo(binary.BigEndian.Uint32(p.Data), time.UnixMicro(int64(binary.BigEndian.Uint64(p.Data[probeBytes:]))))
	}
}
