package sim

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/home-server/home"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/memnet"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/mobile-agent/agent"
	"github.com/fieldcast/fieldcast/protocol"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// TestMain keeps the databases in memory where it can: nearly all the real time goes to their syncs.
func TestMain(m *testing.M) {
	if dir, err := os.MkdirTemp("/dev/shm", "fieldcast-sim-"); err == nil {
		defer os.RemoveAll(dir)
		check(os.Setenv("TMPDIR", dir))
	}
	m.Run()
}

// shared is a reader or a log that several goroutines may use.
type shared struct {
	sync.Mutex
	source io.Reader
	text   bytes.Buffer
}

func seeded(seed uint64, stream byte) *shared {
	key := [32]byte{8: stream}
	binary.BigEndian.PutUint64(key[:], seed)
	return &shared{source: rand.NewChaCha8(key)}
}

func (s *shared) Read(p []byte) (int, error)  { s.Lock(); defer s.Unlock(); return s.source.Read(p) }
func (s *shared) Write(p []byte) (int, error) { s.Lock(); defer s.Unlock(); return s.text.Write(p) }
func (s *shared) String() string              { s.Lock(); defer s.Unlock(); return s.text.String() }

func noise(seed uint64, size int) []byte {
	return must(io.ReadAll(io.LimitReader(seeded(seed, 0), int64(size))))
}

// world is an agent that reaches its home through a proxy, and a reader.
type world struct {
	t *testing.T
	*oracle
	hosts  *memnet.Net
	laptop *memnet.Host
	proxy  *proxy
	disk   *memDisk
	log    shared
	// home and agent are for the next of each that starts.
	home                           home.Config
	agent                          agent.Config
	stopHome, stopAgent, stopProxy func()
	tls                            *tls.Config
	invite                         func(protocol.Name, protocol.Role) (protocol.Invite, error)
	events                         chan string
	// files are those in the folder.
	files map[string][]byte
	// confirming has converge release whatever is held.
	confirming bool
}

// inWorld runs test once the agent has joined. It ends only if nothing outlives the programs.
func inWorld(t *testing.T, seed uint64, prepare func(*world), test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, oracle: newOracle(t), hosts: memnet.New(), events: make(chan string, 1000), files: map[string][]byte{}}
		w.laptop, w.proxy = w.hosts.Host("laptop"), newProxy(w.hosts.Host("proxy"), seed, w.overhear)
		log := slog.New(slog.NewTextHandler(&w.log, nil))
		w.home = home.Config{Data: t.TempDir(), PeerURL: "https://proxy:443", Network: w.hosts.Host("home"), Random: seeded(seed, 1), Log: log.WithGroup("home")}
		w.agent = agent.Config{Folder: t.TempDir(), Network: w.laptop, Events: w.events, Random: seeded(seed, 2), Log: log}
		w.disk = newDisk(w.home.Data)
		defer func() {
			if text := w.log.String(); t.Failed() {
				t.Log(text[max(len(text)-12_000, 0):])
			}
		}()
		check(os.WriteFile(filepath.Join(w.agent.Folder, ".fieldcast.toml"), []byte(rules), 0o644))
		if prepare != nil {
			prepare(w)
		}
		w.startHome()
		defer func() { w.stopHome() }()
		// Home's key is the first thing that it draws.
		identity := ed25519.NewKeyFromSeed(must(io.ReadAll(io.LimitReader(seeded(seed, 1), ed25519.SeedSize))))
		w.tls = must(channel.ServerTLS(identity, t.TempDir(), "", ""))
		w.startProxy(w.tls, w.proxy)
		defer func() { w.stopProxy() }()
		w.join()
		defer func() { w.stopAgent() }()
		test(w)
	})
}

func (w *world) run(name string, program func(ctx context.Context, ready func()) error) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	ready := make(chan struct{})
	go func() {
		defer close(ready)
		if err := program(ctx, func() { ready <- struct{}{} }); err != nil {
			w.t.Errorf("%s has ended: %v", name, err)
		}
	}()
	<-ready
	return func() { cancel(); <-ready }
}

// startProxy answers in the clear if config is nil.
func (w *world) startProxy(config *tls.Config, handler http.Handler) {
	listener := must(w.hosts.Host("proxy").Listen(":443"))
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	w.stopProxy = w.run("the proxy", func(ctx context.Context, ready func()) error {
		ready()
		return serve.HTTP(ctx, listener, handler, slog.New(slog.DiscardHandler))
	})
}

func (w *world) replaceProxy(config *tls.Config, handler http.Handler) (undo func()) {
	w.stopProxy()
	w.startProxy(config, handler)
	return func() { w.replaceProxy(w.tls, w.proxy) }
}

func (w *world) startHome() {
	config := w.home
	if config.Storage == nil {
		config.Storage = w.disk
	}
	w.stopHome = w.run("home", func(ctx context.Context, ready func()) error {
		config.Ready = func(_ string, invite func(protocol.Name, protocol.Role) (protocol.Invite, error)) {
			w.invite = invite
			ready()
		}
		return home.Run(ctx, config)
	})
	w.hosts.Host("home").Restore()
}

// cutPower may be called from within home. What that does afterwards reaches nobody.
func (w *world) cutPower(d *memDisk) {
	w.hosts.Host("home").Cut()
	d.kill()
}

func (w *world) rebootHome(earlyNames bool) {
	w.cutPower(w.disk)
	w.stopHome()
	w.disk = w.disk.afterPowerCut(earlyNames)
	w.startHome()
}

func (w *world) startAgent() {
	config := w.agent
	w.stopAgent = w.run("the agent", func(ctx context.Context, ready func()) error {
		config.Ready = func(_, _ string) { ready() }
		return agent.Run(ctx, config)
	})
}

// join starts an agent that has no state.
func (w *world) join() {
	w.agent.State, w.agent.Join = w.t.TempDir(), must(w.invite("camp", protocol.RoleSite)).String()
	w.startAgent()
}

// snapshot copies a directory at a moment when nothing runs.
func (w *world) snapshot(dir string) string {
	synctest.Wait()
	copied := w.t.TempDir()
	check(os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// killAgent leaves its state as it was, with nothing that a stop in good order would add.
func (w *world) killAgent() {
	state := w.snapshot(w.agent.State)
	w.laptop.Cut()
	w.stopAgent()
	w.agent.State = state
	w.laptop.Restore()
}

func (w *world) name(path string) string {
	return filepath.Join(w.agent.Folder, filepath.FromSlash(path))
}

// changed records that a path is about to hold data, or with nil nothing.
func (w *world) changed(path string, data []byte, change func() error) {
	synctest.Wait()
	w.holds(path, data)
	if w.files[path] = data; data == nil {
		delete(w.files, path)
	}
	check(errors.Join(os.MkdirAll(filepath.Dir(w.name(path)), 0o755), change()))
	select {
	case w.events <- path:
	default:
	}
}

// write dates a file by the virtual clock, since no real time may pass between two writes.
func (w *world) write(path string, data []byte) {
	w.changed(path, append([]byte{}, data...), func() error {
		return errors.Join(os.WriteFile(w.name(path), data, 0o644), os.Chtimes(w.name(path), time.Time{}, time.Now()))
	})
}

func (w *world) remove(path string) {
	w.changed(path, nil, func() error { return os.Remove(w.name(path)) })
}

func (w *world) rename(from, to string) {
	w.holds(from, nil)
	w.changed(to, w.files[from], func() error { return os.Rename(w.name(from), w.name(to)) })
	w.changed(from, nil, func() error { return nil })
}

func client(host *memnet.Host) *http.Client {
	return &http.Client{Timeout: 10 * time.Minute, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return host.Dial(ctx, address) }}}
}

// read has the oracle judge any answer that claims to be whole. The status is 0 for another.
func (w *world) read(ctx context.Context, path string) (status int, body []byte, freshness string) {
	judge := w.reading(path)
	response, err := client(w.hosts.Host("reader")).Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://home:8080/camp/"+path, nil)))
	if err != nil {
		return 0, nil, ""
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if isSecret(body) {
		w.t.Errorf("a reader of %s got private bytes, with status %d", path, response.StatusCode)
	}
	if err != nil || response.StatusCode == http.StatusInternalServerError {
		return 0, nil, ""
	}
	judge(response.StatusCode, body)
	return response.StatusCode, body, response.Header.Get("Fieldcast-Freshness")
}

type status struct {
	Online, Scanning bool
	Problem          string
	Pending          struct{ Files int }
	HeldDeletions    int `json:"held_deletions"`
	Held             struct {
		Files       int
		Fingerprint string
	}
}

// ask calls one of the agent's routes.
func (w *world) ask(method, route string, body any) *http.Response {
	request := must(http.NewRequest(method, "http://127.0.0.1:7070"+route, bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Authorization", "Bearer "+string(bytes.TrimSpace(must(os.ReadFile(filepath.Join(w.agent.State, "token"))))))
	return must(client(w.laptop).Do(request))
}

func (w *world) status() (s status) {
	response := w.ask(http.MethodGet, "/api/status", nil)
	defer response.Body.Close()
	check(json.NewDecoder(response.Body).Decode(&s))
	return s
}

// confirm releases the files and the deletions that are held.
func (w *world) confirm() {
	s := w.status()
	if s.Held.Files > 0 {
		check(w.ask(http.MethodPost, "/api/confirm", map[string]string{"Shown": s.Held.Fingerprint}).Body.Close())
	}
	if s.HeldDeletions > 0 {
		check(w.ask(http.MethodPost, "/api/confirm-deletions", map[string]int{"Held": s.HeldDeletions}).Body.Close())
	}
}

// divergence names a way in which home is not yet as the folder is.
func (w *world) divergence(paths []string) (found string) {
	for _, path := range paths {
		status, body, freshness := w.read(w.t.Context(), path)
		if data, present := w.files[path]; present && !private(path) {
			if status != http.StatusOK || !bytes.Equal(body, data) || freshness != "current" {
				found = cmp.Or(found, fmt.Sprintf("%s is %s and %s, with %d bytes for %d", path, http.StatusText(status), freshness, len(body), len(data)))
			}
		} else if status != http.StatusNotFound {
			found = cmp.Or(found, path+" is still there")
		}
	}
	if s := w.status(); found == "" && (!s.Online || s.Scanning || s.Pending.Files > 0 || s.Problem != "") {
		return "the agent's status is " + string(must(json.Marshal(s)))
	}
	return found
}

// converge fails unless the paths come to be at home as they are in the folder.
func (w *world) converge(paths ...string) {
	w.t.Helper()
	began := time.Now()
	for pause := time.Second; ; pause += pause / 4 {
		time.Sleep(pause)
		if w.confirming {
			w.confirm()
		}
		if found := w.divergence(paths); found == "" || w.t.Failed() {
			return
		} else if time.Since(began) > 15*time.Minute {
			w.t.Fatalf("after %s without faults, %s", time.Since(began), found)
		}
	}
}

func replaceDir(dir, with string) { check(errors.Join(os.RemoveAll(dir), os.Rename(with, dir))) }
