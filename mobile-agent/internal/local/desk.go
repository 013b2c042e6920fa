package local

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// errStopped ends the leases of an agent that stops first.
var errStopped = errors.New("the agent has stopped: start this command again")

// Desk gives out the agent's leases.
type Desk struct {
	// Serve carries out a request until ctx ends, and calls ready once it has begun.
	Serve func(ctx context.Context, request Request, ready func(Addresses)) error
	// Deserted, unless nil, is called once, when the last lease ends or the first is
	// overdue. After that the desk takes no more.
	Deserted func()

	// A command that publishes hears everything; any other, the warnings.
	everything, warnings broadcast

	mu     sync.Mutex
	leases int
	closed bool
}

// Logger returns log with a copy to the commands that hold leases.
func (d *Desk) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(slog.NewMultiHandler(log.Handler(), slog.NewTextHandler(&d.everything, nil),
		slog.NewTextHandler(&d.warnings, &slog.HandlerOptions{Level: slog.LevelWarn})))
}

// Await returns when ctx ends. It covers a command that started the agent and died.
func (d *Desk) Await(ctx context.Context) {
	select {
	case <-time.After(patience):
		d.count(0)
	case <-ctx.Done():
	}
}

// count changes the number of leases, and reports whether the desk was open.
func (d *Desk) count(change int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return false
	}
	if d.leases += change; d.leases == 0 && d.Deserted != nil {
		d.closed = true
		d.Deserted()
	}
	return true
}

func (d *Desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !d.count(1) {
		http.Error(w, errStopped.Error(), http.StatusServiceUnavailable)
		return
	}
	leave := sync.OnceFunc(func() { d.count(-1) })
	defer leave()
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	defer func() { _ = socket.CloseNow() }()
	var request Request
	if wsjson.Read(r.Context(), socket, &request) != nil {
		return
	}
	ctx, end := context.WithCancel(r.Context())
	defer end()
	lasting := context.WithoutCancel(ctx)
	reading.Go(func() {
		_, _, _ = socket.Read(lasting) // Whatever comes ends the lease.
		end()
	})
	send := func(e event) {
		bounded, release := context.WithTimeout(lasting, patience)
		defer release()
		_ = wsjson.Write(bounded, socket, e) // A failure closes the socket, and so ends the lease.
	}
	log := &d.warnings
	if request.Publish != nil {
		log = &d.everything
	}
	hush := func() {}
	err = d.Serve(ctx, request, func(at Addresses) {
		hush = log.listen(func(line string) { send(event{Log: line}) })
		send(event{Ready: &at})
	})
	hush()
	if cause := context.Cause(r.Context()); err == nil && cause != nil {
		if err = cause; errors.Is(cause, context.Canceled) {
			err = errStopped
		}
	}
	leave()
	send(event{End: endingOf(err)})
	_ = socket.Close(websocket.StatusNormalClosure, "")
}

// broadcast copies lines of the log to listeners. One that falls behind misses some.
type broadcast struct {
	mu        sync.Mutex
	listeners map[chan string]bool
}

func (b *broadcast) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for lines := range b.listeners {
		select {
		case lines <- string(line):
		default:
		}
	}
	return len(line), nil
}

// listen calls hear with each line, until hush has returned.
func (b *broadcast) listen(hear func(line string)) (hush func()) {
	lines := make(chan string, 1024)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listeners == nil {
		b.listeners = map[chan string]bool{}
	}
	b.listeners[lines] = true
	var hearing sync.WaitGroup
	hearing.Go(func() {
		for line := range lines {
			hear(line)
		}
	})
	return func() {
		b.mu.Lock()
		delete(b.listeners, lines)
		b.mu.Unlock()
		close(lines)
		hearing.Wait()
	}
}
