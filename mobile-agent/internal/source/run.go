package source

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// ffmpeg is stopped if its first packet takes startPatience, or a later one stallPatience.
	startPatience, stallPatience = 30 * time.Second, 10 * time.Second
	// linger lets a viewer reload the page.
	linger = 3 * time.Second
	poll   = 100 * time.Millisecond
)

var errUnwanted = errors.New("nobody is watching")

// Sink is what a plan fills.
type Sink struct {
	Stream *rtc.Stream
	// Received grows by the size of each packet.
	Received *atomic.Int64
	// Wanted says whether ffmpeg should run. Fault is told why it has stopped, and nil once it works.
	Wanted func() bool
	Fault  func(error)
	// Patience, unless 0, is for how long an input may keep failing.
	Patience time.Duration
}

// Run fills a stream until ctx or a file ends. ffmpeg is started again when any other input drops or stalls.
func (p *Plan) Run(ctx context.Context, sink Sink) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	began, worked, said := time.Now(), time.Now(), ""
	backoff.Forever(ctx, rand.Reader, func() bool {
		for ; !sink.Wanted() && ctx.Err() == nil; worked = time.Now() {
			backoff.Sleep(ctx, poll)
		}
		r := &run{Sink: sink, began: began}
		if err = p.attempt(ctx, r); r.packets.Load() > 0 {
			worked, said = time.Now(), ""
		}
		switch {
		case ctx.Err() != nil || errors.Is(err, errUnwanted):
			err = nil
		case err == nil && p.in.recorded && p.loop && r.packets.Load() > 0:
		case p.in.recorded || sink.Patience > 0 && time.Since(worked) > sink.Patience:
			stop()
		default:
			err = cmp.Or(err, fmt.Errorf("%s has ended", p.in.name))
			if sink.Fault(err); err.Error() != said {
				p.log.Warn("the source is lost; trying again", "cause", err)
			}
			said, err = err.Error(), nil
		}
		return r.packets.Load() > 0
	})
	return err
}

// attempt runs ffmpeg once.
func (p *Plan) attempt(ctx context.Context, r *run) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watching.Go(func() {
		var seen int64
		for deadline, wanted := time.Now().Add(startPatience), time.Now(); ctx.Err() == nil; backoff.Sleep(ctx, poll) {
			if packets := r.packets.Load(); packets > seen {
				if seen == 0 {
					r.Fault(nil)
					p.log.Info("streaming", "input", p.in.name, "codecs", p.codecNames(), "copied", p.copied)
				}
				seen, deadline = packets, time.Now().Add(stallPatience)
			}
			if r.Wanted() {
				wanted = time.Now()
			}
			if time.Since(wanted) > linger {
				p.log.Info("resting until somebody watches", "input", p.in.name)
				stop(errUnwanted)
			} else if time.Now().After(deadline) {
				stop(fmt.Errorf("%s has stalled", p.in.name))
			}
		}
	})
	err := p.encode(ctx, r)
	return cmp.Or(context.Cause(ctx), err)
}

func (p *Plan) codecNames() string {
	var names []string
	for _, t := range p.Tracks {
		names = append(names, string(t.Codec))
	}
	return strings.Join(names, ",")
}

// encode fills the stream until the input ends. One ffmpeg reads that and encodes its
// sound, and passes the video through or hands the pictures on.
func (p *Plan) encode(ctx context.Context, r *run) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// ffmpeg 5 cannot loop through copyArguments' filters, so Run starts it anew for each pass.
	command, output := p.in.open(ctx, playOptions(p.in, p.loop && !p.copied)...)
	var v *video
	for i, t := range p.Tracks {
		inlet := r.inlet(t.Codec, i == 0)
		defer inlet.Close()
		options := audioArguments()
		if t.Codec != protocol.CodecOpus {
			options = copyArguments()
			if !p.copied {
				v = &video{codec: t.Codec, stream: r.Stream, inlet: inlet, log: p.log, most: p.rate}
				command.Args = append(command.Args, pictureArguments(p.rate)...)
				continue
			}
		}
		tap, err := newTap()
		if err != nil {
			return err
		}
		defer tap.listen(inlet.write, inlet.report)()
		tap.attach(command, options)
	}
	command.Stdout = nil
	pictures, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return fmt.Errorf("ffmpeg does not run (%w): install it again", err)
	}
	if v != nil {
		// With no picture at all, the first ffmpeg has the cause.
		if err := encodeVideo(ctx, pictures, v, stop); err != nil && !errors.Is(err, io.EOF) {
			_ = command.Wait()
			return err
		}
	}
	if err := command.Wait(); err != nil {
		return fmt.Errorf("ffmpeg stopped (%s): check %s", output.cause(p.in, err), p.in.name)
	}
	return nil
}
