package sim

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/rig"
)

var (
	seeds     = flag.Uint64("seeds", few[uint64](200, 6), "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first of them")
)

// few picks less work under the race detector, which makes SQLite twenty times slower.
func few[T any](usual, racing T) T {
	if rig.Racing() {
		return racing
	}
	return usual
}

// paths are those that are edited.
var paths = []string{"a.txt", "b.bin", "c.log", "maps/d.bin", "maps/e.txt", "maps/old/f.bin", "notes/g.txt", "notes/h.bin"}

// A seed fixes what is done and when. The order of goroutines within an instant is still
// the scheduler's, so a rare failure may take some runs to recur.
func TestSimulation(t *testing.T) {
	var chosen []uint64
	if *firstSeed == 1 {
		// In two, the answer to a snapshot's END is lost. In the third, a file is moved onto one that waits for its snapshot.
		chosen = []uint64{6166, 4858, 1741}
	}
	for seed := range *seeds {
		chosen = append(chosen, *firstSeed+seed)
	}
	for _, seed := range chosen {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("to repeat: go test ./internal/sim -run TestSimulation -seed %d -seeds 1 -count 20", seed)
				}
			})
			s := &script{Rand: rand.New(rand.NewPCG(seed, 0))}
			inWorld(t, seed, s.prepare, s.play)
		})
	}
}

type script struct {
	*world
	*rand.Rand
	// restore, unless nil, puts home back as it was at a backup.
	restore func()
	// forgot says that the agent has lost its state since that backup, and orphans that home was then put back.
	forgot, orphans bool
	// faultyRules says that an agent would refuse to start, and damagedRules that they are not as they were written.
	faultyRules, damagedRules bool
	// reading is held by the reader during a request.
	reading chan struct{}
}

func pick[T any](s *script, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *script) prepare(w *world) {
	s.world, s.reading = w, make(chan struct{}, 1)
	w.agent.Mode, w.agent.Order = pick(s, "push", "push", "push", "pull"), pick(s, "au-per-byte", "au-per-byte", "au", "fifo")
	w.agent.Connections, w.agent.ConfirmDeletions = pick(s, 0, 0, 1, 4), true
	w.home.MaxAgentConnections, w.home.Keep = pick(s, 1, 2, 16), pick(s, time.Second, time.Hour)
	w.write("anchor", []byte("it stays"))
}

func (s *script) play(w *world) {
	w.laptop.Shape(pick(s, int64(20_000), 100_000, 1_000_000), time.Duration(pick(s, 5, 40, 300))*time.Millisecond)
	ctx, stop := context.WithCancel(w.t.Context())
	var reader sync.WaitGroup
	random := rand.New(rand.NewPCG(s.Uint64(), 0))
	reader.Go(func() {
		for ; ctx.Err() == nil; backoff.Sleep(ctx, time.Duration(random.Int64N(int64(time.Second)))) {
			s.reading <- struct{}{}
			w.read(ctx, paths[random.IntN(len(paths))])
			w.read(ctx, besideSecrets[random.IntN(len(besideSecrets))])
			<-s.reading
		}
	})
	for range 70 {
		act := pick(s, s.edit, s.edit, s.edit, s.edit, s.fault, s.fault, s.mishandleSecrets)
		w.agent.Log.Info("SCRIPT " + act())
		time.Sleep(time.Duration(s.Int64N(int64(pick(s, 100*time.Millisecond, time.Second, time.Second, 3*time.Second, 12*time.Second)))))
	}
	s.heal()
	stop()
	reader.Wait()
	s.endExposure()
	// Neither side knows any longer what was deleted meanwhile, so that stays until deletions are confirmed again.
	if s.orphans {
		w.stopAgent()
		w.startAgent()
	}
	w.converge(slices.Concat(paths, besideSecrets)...)
}

func (s *script) content() []byte {
	size := s.IntN(pick(s, 2, 3000, 3000, 60_000, 300_000))
	if s.IntN(3) == 0 {
		return bytes.Repeat(fmt.Appendln(nil, "reading", s.Uint64()), size/20)
	}
	return noise(s.Uint64(), size)
}

func (s *script) edit() string {
	path := pick(s, paths...)
	old, exists := s.files[path]
	// An edit of what may not have been read yet could leave nothing to know a private file's copy by.
	switch at, kind := s.IntN(len(old)+1), s.IntN(8); {
	case !exists || kind == 0 || isSecret(old) && !private(path) && kind <= 4:
		s.writeFresh(path, s.content())
	case kind == 1:
		s.writeFresh(path, noise(s.Uint64(), len(old)))
	case kind <= 3:
		s.write(path, slices.Concat(old, noise(s.Uint64(), 1+s.IntN(5000))))
	case kind == 4:
		s.write(path, slices.Concat(old[:at], noise(s.Uint64(), 100), old[at:]))
	case kind == 5:
		return s.copy(pick(s, slices.Sorted(maps.Keys(s.files))...), path)
	case kind == 6:
		s.remove(path)
		return "remove " + path
	default:
		return s.move(path, pick(s, slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return p == path })...))
	}
	return fmt.Sprint("write ", path, " ", len(s.files[path]))
}

// heal ends every fault, among them a power cut that has struck meanwhile.
func (s *script) heal() {
	s.mendRules()
	s.laptop.Restore()
	s.proxy.meddle(func(m *meddling) { *m = meddling{} })
	s.disk.setBefore(nil)
	if _, err := s.disk.Free(""); err != nil {
		s.rebootHome(s.IntN(2) == 0)
	}
}

// inSteps has strike called at one of the disk's next steps.
func (s *script) inSteps(strike func(*memDisk) error) {
	var steps atomic.Int64
	steps.Store(1 + s.Int64N(30))
	d := s.disk
	d.setBefore(func(string) error {
		if steps.Add(-1) == 0 {
			return strike(d)
		}
		return nil
	})
}

func (s *script) fault() string {
	faults := map[string]func(){
		"heal":            s.heal,
		"heal again":      s.heal,
		"heal once more":  s.heal,
		"cut":             s.laptop.Cut,
		"blink":           func() { s.laptop.Cut(); s.laptop.Restore() },
		"silence":         s.laptop.Silence,
		"long silence":    func() { s.laptop.Silence(); time.Sleep(40 * time.Second); s.laptop.Restore() },
		"repeat messages": func() { s.proxy.meddle(func(m *meddling) { m.repeats = 0.5 }) },
		"lose an answer":  func() { s.proxy.meddle(func(m *meddling) { m.deafen = true }) },
		"kill the agent":  func() { s.killAgent(); s.edit(); s.mendFaultyRules(); s.startAgent() },
		"power cut":       func() { s.rebootHome(s.IntN(2) == 0) },
		"power cut in a write": func() {
			s.inSteps(func(d *memDisk) error { s.cutPower(d); return nil })
		},
		"disk fault":          func() { s.inSteps(func(*memDisk) error { return syscall.EIO }) },
		"lose the state":      s.loseState,
		"back up, or restore": s.backUpOrRestore,
	}
	name := pick(s, slices.Sorted(maps.Keys(faults))...)
	faults[name]()
	return name
}

// loseState replaces the device. Only home can then know which copies of private files were held, so they
// either reach it first, or leave the folder.
func (s *script) loseState() {
	s.heal()
	exposed := s.exposed()
	homeKnows := len(exposed) > 0 && s.IntN(2) == 0
	if homeKnows {
		s.awaitQuiet()
	}
	s.killAgent()
	s.stateIsLost()
	if !homeKnows {
		s.removeAll(exposed)
		s.edit()
	}
	s.proxy.forget()
	s.join()
	if homeKnows {
		s.awaitQuiet()
	}
	s.forgot = true
}

func (s *script) backUpOrRestore() {
	if s.restore != nil {
		s.restore()
		s.restore = nil
		return
	}
	s.heal()
	catalog, content, data := s.snapshot(s.home.Data), s.disk.afterPowerCut(false), s.home.Data
	s.forgot, s.restore = false, func() {
		s.orphans = s.orphans || s.forgot
		s.cutPower(s.disk)
		s.stopHome()
		s.reading <- struct{}{}
		defer func() { <-s.reading }()
		replaceDir(data, catalog)
		s.disk = content
		s.proxy.forget()
		s.restored()
		s.startHome()
	}
}
