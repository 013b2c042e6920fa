package lab

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	mtu = 1500
	// round is the least time from one pass over the devices to the next, so that a
	// fast link is served in batches.
	round = 250 * time.Microsecond
	// idle bounds a wait, so that Close is noticed.
	idle = 50 * time.Millisecond
)

type packet struct {
	data []byte
	due  time.Time
}

// way is one direction, and its packets in order of arrival.
type way struct {
	from, to int
	up       bool
	packets  []packet
	spare    [][]byte
}

// forward has a thread of its own and waits in the kernel, since Go's timers are
// a millisecond coarse.
func (f *forwarder) forward(field, server int) {
	runtime.LockOSThread() // Never unlocked, so its priority ends with it.
	// Where real-time priority is refused, Lateness shows what that cost.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0)
	ways := []*way{{from: field, to: server, up: true}, {from: server, to: field}}
	devices := []unix.PollFd{{Fd: int32(field), Events: unix.POLLIN}, {Fd: int32(server), Events: unix.POLLIN}}
	for !f.stopping.Load() {
		began := time.Now()
		next := began.Add(idle)
		for _, w := range ways {
			f.deliver(w)
		}
		for _, w := range ways {
			if f.accept(w); len(w.packets) > 0 && w.packets[0].due.Before(next) {
				next = w.packets[0].due
			}
		}
		wait(nil, began.Add(round))
		wait(devices, next)
	}
}

func wait(devices []unix.PollFd, until time.Time) {
	if left := time.Until(until); left > 0 {
		_, _ = unix.Ppoll(devices, new(unix.NsecToTimespec(int64(left))), nil) // A signal only makes the next pass early.
	}
}

// accept gives the link all that a host has sent.
func (f *forwarder) accept(w *way) {
	for {
		if len(w.spare) == 0 {
			w.spare = append(w.spare, make([]byte, mtu))
		}
		buffer := w.spare[len(w.spare)-1][:mtu]
		n, err := unix.Read(w.from, buffer)
		if err != nil {
			return
		}
		if due, ok := f.admit(buffer[:n], w.up); ok {
			w.packets, w.spare = append(w.packets, packet{buffer[:n], due}), w.spare[:len(w.spare)-1]
		}
	}
}

func (f *forwarder) admit(data []byte, up bool) (due time.Time, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.tap.see(data, up) {
		return due, false
	}
	var arrival time.Duration
	if up {
		arrival, ok = f.link.Up(time.Since(f.start), len(data))
	} else {
		arrival, ok = f.link.Down(time.Since(f.start))
	}
	if ok {
		f.tap.carry(data, up)
	}
	return f.start.Add(arrival), ok
}

// deliver hands a host the packets that are due.
func (f *forwarder) deliver(w *way) {
	for len(w.packets) > 0 {
		p := w.packets[0]
		late := time.Since(p.due)
		if late < 0 {
			return
		}
		_, _ = unix.Write(w.to, p.data) // A refusal is a lost packet.
		w.packets, w.spare = w.packets[1:], append(w.spare, p.data)
		f.mu.Lock()
		f.lateness.add(late)
		f.mu.Unlock()
	}
}
