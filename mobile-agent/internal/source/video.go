package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// The bitrate follows the agent's advice down once that is under fall times it. It
	// follows it up in steps of at least rise, which are risePause apart.
	fall, rise = 0.95, 1.2
	risePause  = 2 * time.Second
	// ntpEpoch is the seconds from 1900 to 1970.
	ntpEpoch = 2_208_988_800
)

// video encodes pictures. ffmpeg cannot change its bitrate, so an encoder is replaced
// between two frames, while another ffmpeg goes on reading the input.
type video struct {
	*pictures
	codec  protocol.Codec
	stream *rtc.Stream
	inlet  *inlet
	log    *slog.Logger
	// most is the bitrate that the user asked for.
	most int64
	// frame and number are the next of each.
	frame  int64
	number uint16
}

// encodeVideo returns nil when the pictures end. If it fails, it calls abort, which
// must end ctx and the pictures.
func encodeVideo(ctx context.Context, from io.Reader, v *video, abort func()) (err error) {
	var reading sync.WaitGroup
	defer reading.Wait()
	defer func() {
		if err != nil && !errors.Is(err, io.EOF) {
			abort()
		}
	}()
	pictures, read, err := readPictures(from)
	if err != nil {
		return err
	}
	reading.Go(func() { read(ctx) })
	v.pictures = pictures
	// ffmpeg dates the sound from the moment at which it began to write, too.
	now := time.Now()
	v.inlet.report(&rtcp.SenderReport{NTPTime: uint64(now.Unix()+ntpEpoch)<<32 | uint64(now.Nanosecond())<<32/1e9})
	for rate := v.most; rate > 0 && err == nil; {
		if rate, err = v.encode(ctx, rate); rate > 0 {
			v.log.Info("changing the bitrate", "video", fmt.Sprint(rate/1000, "kbit/s"))
		}
	}
	return err
}

// follow returns the bitrate to use, after one that has been in use for some time.
func follow(rate, advice, most int64, age time.Duration) int64 {
	wanted := min(max(advice, minVideoRate), most)
	switch {
	case advice == 0:
	case float64(wanted) < fall*float64(rate):
		return wanted
	case age >= risePause && (wanted == most || float64(wanted) >= rise*float64(rate)):
		return wanted
	}
	return rate
}

// encode runs one encoder. It returns the next one's bitrate, or 0 at the end.
func (v *video) encode(ctx context.Context, rate int64) (next int64, err error) {
	tap, err := newTap()
	if err != nil {
		return 0, err
	}
	start, first := v.timestamp(v.frame), true
	var offset rtp.Header
	defer tap.listen(func(p *rtp.Packet) {
		if first {
			offset.Timestamp, offset.SequenceNumber, first = start-p.Timestamp, v.number-p.SequenceNumber, false
		}
		p.Timestamp, p.SequenceNumber = p.Timestamp+offset.Timestamp, p.SequenceNumber+offset.SequenceNumber
		v.number = p.SequenceNumber + 1
		v.inlet.write(p)
	}, func(*rtcp.SenderReport) {})()

	command, output := ffmpeg(ctx)
	tap.attach(command, videoArguments(v.codec, rate))
	pipe, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return 0, err
	}
	next, err = v.supply(pipe, rate)
	_ = pipe.Close()
	if err := cmp.Or(command.Wait(), err); err != nil {
		return 0, fmt.Errorf("the encoder stopped (%s)", output.cause(input{}, err))
	}
	return next, nil
}

// supply writes pictures until they end, the encoder does, or the bitrate should change.
func (v *video) supply(encoder io.Writer, rate int64) (next int64, _ error) {
	began := time.Now()
	_, _ = io.WriteString(encoder, v.header) // The next write fails as well.
	for frame := range v.frames {
		_, err := encoder.Write(frame)
		if v.spare <- frame; err != nil {
			return 0, err
		}
		v.frame++
		if next = follow(rate, v.stream.Advice(), v.most, time.Since(began)); next != rate {
			return next, nil
		}
	}
	return 0, nil
}
