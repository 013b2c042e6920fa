package governor

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/fieldcast/fieldcast/internal/linkmodel"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/pacer"
)

// clock runs events in virtual time.
type clock struct {
	now    time.Duration
	events []event
	serial int
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

func (c *clock) Len() int      { return len(c.events) }
func (c *clock) Swap(i, j int) { c.events[i], c.events[j] = c.events[j], c.events[i] }
func (c *clock) Push(x any)    { c.events = append(c.events, x.(event)) }
func (c *clock) Less(i, j int) bool {
	a, b := c.events[i], c.events[j]
	return a.at < b.at || a.at == b.at && a.serial < b.serial
}

func (c *clock) Pop() any {
	e := c.events[len(c.events)-1]
	c.events = c.events[:len(c.events)-1]
	return e
}

func (c *clock) at(t time.Duration, do func()) {
	c.serial++
	heap.Push(c, event{max(t, c.now), c.serial, do})
}

func (c *clock) every(from, period time.Duration, do func()) {
	c.at(from, func() { do(); c.every(from+period, period, do) })
}

func (c *clock) time() time.Time { return time.Unix(1e9, 0).Add(c.now) }

// world is a scenario, and what the model adds to it.
type world struct {
	linkmodel.Scenario
	settings Settings
	seed     uint64
	// sources replaces the scenario's one steady stream.
	sources []source
	// drift is how much faster the neighbor's clock runs.
	drift float64
	// rival is when another program's upload runs.
	rival  [2]time.Duration
	urgent bool
	// uploadsEnd, unless 0, is when there is nothing more to upload.
	uploadsEnd time.Duration
}

// sim is an agent on a modelled link: the real governor and pacer, with models of
// TCP and of live sources around them.
type sim struct {
	world
	clock
	link     *linkmodel.Link
	pacer    pacer.Pacer
	governor *Governor
	decision Decision
	flows    []*flow
	turn     int
	credit   int
	// retry is when the uploads will next ask the pacer.
	retry time.Duration

	linkmodel.Run
	uploaded, produced, delivered int64
	// known is what the agent has been told.
	known Sample
	// writes and probes are the times of each, and written the sizes of the first.
	writes, probes []time.Duration
	written        []int
}

// simulate runs w. Without uploads it is the stream alone.
func simulate(w world, uploads bool) *sim {
	if w.settings.Kind == "" {
		w.settings.Kind = Paced
	}
	if w.sources == nil && w.Stream > 0 {
		w.sources = []source{video(w.Stream, nil)}
	}
	s := &sim{world: w, link: linkmodel.New(w.Link, w.seed), governor: New(w.settings)}
	s.every(0, linkmodel.Tick, func() { s.Uploaded = append(s.Uploaded, s.uploaded) })
	s.every(0, 200*time.Millisecond, s.report)
	if uploads {
		s.every(0, 100*time.Millisecond, s.step)
		s.probe()
	}
	if len(w.sources) > 0 {
		s.at(w.StreamAt, func() { s.known.Watched = true; s.pacer.SetLive(s.time(), true) })
	}
	for i, source := range w.sources {
		s.play(source, i == 0)
	}
	if w.rival[1] > 0 {
		rival := s.open(w.rival[0], nil)
		s.every(w.rival[0], time.Millisecond, func() {
			if s.now < w.rival[1] && rival.unsent < 40 {
				rival.write(40)
			}
		})
	}
	// Frames that are under way at the end get time to arrive.
	for s.now < w.Length+2*time.Second {
		e := heap.Pop(&s.clock).(event)
		s.now = e.at
		e.do()
	}
	return s
}

// report is a receipt and a STATS, which the agent's TCP acknowledges.
func (s *sim) report() {
	uploaded, delivered := s.uploaded, s.delivered
	s.at(s.now+s.Link.RoundTrip/2, func() {
		s.known.Uploaded, s.known.Delivered = uploaded, delivered
		s.link.Up(s.now, 2*tcpHeader)
	})
}

func (s *sim) uploading() bool { return s.uploadsEnd == 0 || s.now < s.uploadsEnd }

func (s *sim) step() {
	sample := s.known
	sample.Time, sample.Produced, sample.Active, sample.Urgent = s.time(), s.produced, len(s.flows), s.urgent
	sample.Ceiling, sample.RoundTrip, sample.Pace = 16, s.Link.RoundTrip, s.pacer.State(s.time())
	s.decision = s.governor.Observe(sample)
	s.pacer.SetPolicy(s.time(), s.decision.Policy)
	for len(s.flows) < s.decision.Limit {
		s.flows = append(s.flows, s.open(s.now+2*s.Link.RoundTrip, s.upload))
	}
	s.flows = s.flows[:s.decision.Limit]
	s.upload()
}

// upload has the connections write in turn, as far as TCP and the pacer allow.
func (s *sim) upload() {
	for blocked := 0; blocked < len(s.flows) && s.uploading(); s.turn++ {
		f, quantum := s.flows[s.turn%len(s.flows)], s.pacer.Quantum()
		if blocked++; s.now < f.opens || f.unsent > 0 && quantum > 0 || f.unsent > 12 {
			continue
		}
		segments := max(quantum/pacer.Packet, 1)
		size := min(segments*pacer.Packet, cmp.Or(quantum, pacer.Packet))
		if wait := s.pacer.Admit(s.time(), size); wait > 0 {
			// A timer is up to a millisecond late.
			if at := (s.now + wait).Truncate(time.Millisecond) + time.Millisecond; s.retry <= s.now || at < s.retry {
				s.retry = at
				s.at(at, s.upload)
			}
			return
		}
		s.writes, s.written, blocked = append(s.writes, s.now), append(s.written, size), 0
		s.pacer.Charge(s.time(), size)
		// Small writes add up to a segment.
		f.partial += size
		f.write(f.partial / pacer.Packet)
		f.partial %= pacer.Packet
	}
}

func (s *sim) probe() {
	number, wait := s.pacer.Probe(s.time())
	if wait == 0 {
		wait = 10 * time.Millisecond
	}
	s.at(s.now+wait, s.probe)
	if number == 0 {
		return
	}
	s.probes = append(s.probes, s.now)
	s.pacer.Charge(s.time(), pacer.ProbeBytes)
	if arrival, ok := s.link.Up(s.now, pacer.ProbeBytes); ok {
		s.at(arrival, func() {
			if back, ok := s.link.Down(s.now); ok {
				s.at(back, func() {
					s.pacer.Echo(s.time(), number, time.Unix(2e9, 0).Add(time.Duration(float64(arrival)*(1+s.drift))))
					s.upload()
				})
			}
		})
	}
}
