package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOnlyNewBytesAreSent(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		const size = 5_000_000
		data, extra, name := noise("survey", size), noise("extra", 1000), "survey.bin"
		expect := func(what string, most int64, change func()) {
			f.t.Helper()
			if cost := f.cost(func() { change(); f.await(20*time.Second, name, data); time.Sleep(2 * time.Second) }); cost > most {
				f.t.Errorf("%s took %d bytes, want at most %d", what, cost, most)
			}
			f.expect(0, name, data, "current")
		}
		f.uplink.Shape(1_000_000, 30*time.Millisecond)
		expect("the first copy", size*102/100, func() { f.write(name, data) })
		expect("a rename", 2000, func() {
			if err := os.Rename(filepath.Join(f.folder, name), filepath.Join(f.folder, "final.bin")); err != nil {
				f.t.Fatal(err)
			}
			name = "final.bin"
			f.events <- ""
		})
		expect("an append", 6000, func() { data = slices.Concat(data, extra); f.write(name, data) })
		expect("an insertion while the agent was off", 150_000, func() {
			f.stopAgent()
			data = slices.Concat(data[:size/2], extra, data[size/2:])
			f.save(name, data)
			f.startAgent()
		})
		name, data = "table.csv", nil
		for i := range 50_000 {
			data = fmt.Appendf(data, "%d,station north,%d m/s\n", i, i%17)
		}
		expect("text", int64(len(data))/5, func() { f.write(name, data) })
	})
}

func TestALogAppearsInPrefixesAndOnlyItsTailIsSent(t *testing.T) {
	for _, start := range []int{2000, 1_000_000} {
		inVirtualTime(t, func(f *virtualField) {
			f.slow()
			log, lines := noise("log", start), []int{}
			f.write("log", log)
			file := must(os.OpenFile(filepath.Join(f.folder, "log"), os.O_WRONLY|os.O_APPEND, 0))
			defer file.Close()
			cost := f.cost(func() {
				for line := range 600 {
					log = append(log, noise(fmt.Sprint(line), 80)...)
					lines = append(lines, len(log))
					must(file.Write(log[len(log)-80:]))
					f.events <- "log"
					if time.Sleep(100 * time.Millisecond); line < 250 || line%10 != 0 {
						continue
					}
					if got := f.get("log").Body; !bytes.HasPrefix(log, got) || len(got) < lines[line-100] {
						f.t.Fatalf("at line %d a reader got %d bytes of %d", line, len(got), len(log))
					}
				}
			})
			if cost > int64(len(log))*102/100+30_000 {
				f.t.Errorf("a log of %d bytes took %d", len(log), cost)
			}
		})
	}
}

func TestAFileThatIsRewrittenFasterThanItCanBeSentArrives(t *testing.T) {
	for name, c := range map[string]struct {
		size, least  int
		every, delay time.Duration
	}{
		"large":                    {20 * slowRate, 2, 2010 * time.Millisecond, 30 * time.Millisecond},
		"never at rest":            {10 * slowRate, 3, 510 * time.Millisecond, 30 * time.Millisecond},
		"small, with a long trip":  {2000, 8, 410 * time.Millisecond, 300 * time.Millisecond},
		"small, and never at rest": {2000, 8, 47 * time.Millisecond, 300 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(f *virtualField) {
				f.uplink.Shape(slowRate, c.delay)
				written, arrived := map[string]bool{}, map[string]bool{}
				var data []byte
				for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(c.every) {
					data = noise(fmt.Sprint(len(written)), c.size)
					written[etagOf(data)] = true
					f.write("radar", data)
					if tag := f.request("HEAD", f.site+"radar").Header.Get("ETag"); tag != "" {
						if arrived[tag] = true; !written[tag] {
							f.t.Fatal("a version arrived that never was")
						}
					}
				}
				if len(arrived) < c.least {
					f.t.Errorf("%d of %d versions arrived", len(arrived), len(written))
				}
				f.await(time.Minute, "radar", data)
				if time.Sleep(5 * time.Second); diskUse(filepath.Join(f.config.State, "spool")) > 0 {
					f.t.Error("a snapshot is left")
				}
			})
		})
	}
}

func diskUse(dir string) (sum int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				sum += info.Size()
			}
		}
		return nil
	})
	return sum
}
