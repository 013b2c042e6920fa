package rtc

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtp"

	"github.com/fieldcast/fieldcast/protocol"
)

// tap is an outlet whose queue the test drains, and whose packets it keeps.
type tap struct {
	*outlet
	written []rtp.Header
}

func newTap(stream *Stream) *tap {
	t := &tap{}
	t.outlet = &outlet{
		subscriber: &subscriber{stream: stream, queue: make(chan job, queueLength)},
		track:      stream.track("video"), writer: t, credit: maxCredit,
	}
	t.attach()
	return t
}

func (t *tap) WriteRTP(header *rtp.Header, _ []byte) (int, error) {
	t.written = append(t.written, *header)
	return 0, nil
}

func (t *tap) Write([]byte) (int, error) { panic("not used") }

// drain sends what is queued and returns the sequence numbers written since last time.
func (t *tap) drain() (numbers []uint16) {
	for len(t.subscriber.queue) > 0 {
		t.send((<-t.subscriber.queue).packet)
	}
	for _, header := range t.written {
		numbers = append(numbers, header.SequenceNumber)
	}
	t.written = nil
	return numbers
}

func videoStream() *Stream { return NewStream([]protocol.Track{{Codec: protocol.CodecVP8}}) }

func write(in *Inlet, numbers ...uint16) (counted int64) {
	for _, number := range numbers {
		counted += in.Write(&rtp.Packet{Header: rtp.Header{SequenceNumber: number}, Payload: make([]byte, 988)})
	}
	return counted
}

func TestDuplicatesAreNeitherCountedNorSent(t *testing.T) {
	stream := videoStream()
	out := newTap(stream)
	if got := write(stream.Inlet("video"), 65534, 0, 65535, 0, 65534, 65533, 1); got != 4000 {
		t.Errorf("counted %d bytes, want those of four packets", got)
	}
	if got := out.drain(); !slices.Equal(got, []uint16{2, 4, 3, 5}) {
		t.Errorf("sent %v", got)
	}
}

func TestANewInletCarriesOnAfterAGap(t *testing.T) {
	stream := videoStream()
	out := newTap(stream)
	old := stream.Inlet("video")
	write(old, 10, 11)
	write(stream.Inlet("video"), 40000, 40001)
	write(old, 12)
	if got := out.drain(); !slices.Equal(got, []uint16{2, 3, 5, 6}) {
		t.Errorf("sent %v", got)
	}
}

func TestAStalledSubscriberDelaysNobody(t *testing.T) {
	stream := videoStream()
	stalled, healthy, in := newTap(stream), newTap(stream), stream.Inlet("video")
	for number := range uint16(4 * queueLength) {
		if write(in, number); len(healthy.drain()) != 1 {
			t.Fatalf("packet %d did not reach the healthy subscriber", number)
		}
	}
	if got := len(stalled.drain()); got != queueLength {
		t.Errorf("the stalled subscriber held %d packets, want %d", got, queueLength)
	}
}

func TestRepairsAreBounded(t *testing.T) {
	stream := videoStream()
	in := stream.Inlet("video")
	write(in, 0, 1)
	out := newTap(stream)
	write(in, 2, 4)
	out.drain()
	// Before it joined; lost upstream; not yet made; and one that it may have.
	for _, number := range []uint16{0, 2, 9, 1} {
		out.repeat(number)
	}
	if got := out.drain(); !slices.Equal(got, []uint16{1}) {
		t.Errorf("repeated %v, want only 1", got)
	}
	for range 1000 {
		out.repeat(1)
	}
	if got := len(out.drain()); got != maxCredit/1000-1 {
		t.Errorf("1000 requests brought %d packets, want what the credit allows", got)
	}
}

func TestLossesAreAskedForAFewTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := videoStream().Inlet("video")
		write(in, 65533, 1)
		if got := in.missing(time.Now()); got != nil {
			t.Errorf("asked at once for %v, which may only be late", got)
		}
		write(in, 65535)
		asks := map[uint16]int{}
		for range 500 {
			time.Sleep(feedbackEvery)
			for _, number := range in.missing(time.Now()) {
				if asks[number]++; number == 0 {
					write(in, 0)
				}
			}
		}
		if len(asks) != 2 || asks[0] != 1 || asks[65534] != maxAsks {
			t.Errorf("asked %v, want once for 0, which came, and %d times for 65534", asks, maxAsks)
		}
		write(in, 2000)
		if got := in.missing(time.Now().Add(time.Second)); got != nil {
			t.Errorf("asked for %d packets after an outage", len(got))
		}
	})
}
