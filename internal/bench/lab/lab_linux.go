package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const deviceName = "uplink"

// The main thread never ends, so it must not be the one to hold a namespace.
func init() { runtime.LockOSThread() }

// Check says why no lab can be made here, if so.
func Check() error {
	if os.Geteuid() != 0 {
		return errors.New("the benchmark makes network namespaces: run it as root")
	}
	if _, err := exec.LookPath("ip"); err != nil {
		return errors.New("the benchmark needs ip on PATH: install it (on Debian, apt install iproute2)")
	}
	return nil
}

// New makes a lab. Close it after use.
func New(ctx context.Context, config Config) (*Lab, error) {
	l := &Lab{Field: newHost(FieldIP), Server: newHost(ServerIP), forwarder: newForwarder(config)}
	err := l.Field.isolate(ctx, ServerIP, config.Congestion)
	if err == nil {
		err = l.Server.isolate(ctx, FieldIP, config.Congestion)
	}
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("cannot make a network namespace with a TUN device and %s: %w", config.Congestion, err)
	}
	l.running.Go(func() { l.forward(l.Field.device, l.Server.device) })
	return l, nil
}

// Close ends the lab's programs and removes its hosts.
func (l *Lab) Close() {
	l.stopping.Store(true)
	l.running.Wait()
	l.Field.close()
	l.Server.close()
}

func newHost(ip string) *Host {
	h := &Host{IP: ip, calls: make(chan func()), closed: make(chan struct{}), device: -1}
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread ends with the goroutine.
		for {
			select {
			case call := <-h.calls:
				call()
			case <-h.closed:
				return
			}
		}
	}()
	return h
}

// isolate moves the host to a new namespace, whose only route leads to peer.
func (h *Host) isolate(ctx context.Context, peer, congestion string) error {
	err := h.do(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		if h.name, err = os.Readlink("/proc/thread-self/ns/net"); err != nil {
			return err
		}
		if h.device, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
			return fmt.Errorf("/dev/net/tun: %w", err)
		}
		request, err := unix.NewIfreq(deviceName)
		if err != nil {
			return err
		}
		request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
		return unix.IoctlIfreq(h.device, unix.TUNSETIFF, request)
	})
	for _, command := range []string{
		"link set lo up",
		"address add " + h.IP + "/32 dev " + deviceName,
		// The device's own queue is long, so that only the model drops packets.
		fmt.Sprintf("link set %s mtu %d txqueuelen 10000 up", deviceName, mtu),
		"route add " + peer + " dev " + deviceName + " congctl " + congestion,
	} {
		if err == nil {
			_, err = h.Run(ctx, "ip", strings.Fields(command)...)
		}
	}
	return err
}

func (h *Host) close() {
	_ = h.do(func() error { // It fails only once closed.
		for _, pid := range h.residents() {
			_ = unix.Kill(pid, unix.SIGKILL) // It may have exited.
		}
		for _, p := range h.processes {
			p.Kill()
		}
		return unix.Close(h.device)
	})
	close(h.closed)
}

// residents lists the processes in the namespace: those that Spawn started, and
// their children, which would keep it alive.
func (h *Host) residents() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/ns/net")
	for _, link := range links {
		if name, err := os.Readlink(link); err == nil && name == h.name {
			if pid, err := strconv.Atoi(strings.Split(link, "/")[2]); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
