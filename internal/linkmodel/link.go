// Package linkmodel is an uplink as pure, seeded logic: packets and the time go
// in, arrival times come out. It also holds the scenarios on which the governor is
// judged, and their measures. Tests run it in virtual time; the benchmark puts it
// between real network stacks.
//
// Times count from the start of a run. Rates are in bytes a second and sizes in
// bytes, both of whole IP packets.
package linkmodel

import (
	"math/rand/v2"
	"time"
)

// Config describes a link. Only its uplink has a bottleneck.
type Config struct {
	Capacity Capacity
	// Buffer is the size of the drop-tail queue before the bottleneck.
	Buffer int
	// RoundTrip is split evenly between the directions.
	RoundTrip time.Duration
	// Jitter moves each packet's delay by up to this much either way, in both
	// directions. Packets keep their order.
	Jitter time.Duration
	// Loss is the share of packets that vanish in each direction. Those going up
	// have used the bottleneck by then.
	Loss float64
	// Detour is added to the way up from DetourAt on.
	Detour, DetourAt time.Duration
}

// Link carries packets. Calls for one direction must come in order of time; the
// two directions share nothing, so each may have a goroutine of its own.
type Link struct {
	config   Config
	up, down direction
	// claimed is how much of the capacity since the start is spoken for.
	claimed float64
}

type direction struct {
	random *rand.Rand
	latest time.Duration
}

// New returns an empty link.
func New(config Config, seed uint64) *Link {
	return &Link{config: config, up: direction{random: rand.New(rand.NewPCG(seed, 1))}, down: direction{random: rand.New(rand.NewPCG(seed, 2))}}
}

// Up takes a packet from the agent's side, and returns when it arrives, if it does.
func (l *Link) Up(now time.Duration, size int) (arrival time.Duration, ok bool) {
	carried := l.config.Capacity.Carried(now)
	claimed := max(l.claimed, carried) + float64(size)
	if claimed-carried > float64(l.config.Buffer) {
		return 0, false
	}
	l.claimed = claimed
	departure := max(l.config.Capacity.When(claimed), now)
	if departure >= l.config.DetourAt {
		departure += l.config.Detour
	}
	return l.up.travel(l.config, departure)
}

// Down is Up for the other direction.
func (l *Link) Down(now time.Duration) (arrival time.Duration, ok bool) {
	return l.down.travel(l.config, now)
}

func (d *direction) travel(c Config, departure time.Duration) (arrival time.Duration, ok bool) {
	if d.random.Float64() < c.Loss {
		return 0, false
	}
	delay := c.RoundTrip/2 + time.Duration((2*d.random.Float64()-1)*float64(c.Jitter))
	d.latest = max(d.latest, departure+max(delay, 0))
	return d.latest, true
}
