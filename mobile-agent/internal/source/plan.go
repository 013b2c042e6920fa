package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/protocol"
)

// Settings describe a stream.
type Settings struct {
	// Input is "camera", "camera:DEVICE", a file or a URL.
	Input string
	// Bitrate is the stream's size on the wire in bytes a second; 0 means 700 kbit/s.
	Bitrate int64
	// Loop plays a file over and over.
	Loop bool
	// Copy says whether H.264 is passed through. If nil, it is when it keeps within Bitrate.
	Copy *bool
}

// Plan is how an input becomes a stream.
type Plan struct {
	Tracks []protocol.Track
	in     input
	loop   bool
	// copied says that the video is passed through, and rate is that of any other.
	copied bool
	rate   int64
	log    *slog.Logger
}

// Prepare opens the input to see what it has.
func Prepare(ctx context.Context, s Settings, log *slog.Logger) (_ *Plan, err error) {
	p := &Plan{loop: s.Loop, log: log}
	if p.in, err = resolve(s.Input); err != nil {
		return nil, err
	}
	video, audio, err := probe(ctx, p.in)
	if err != nil {
		return nil, err
	}
	total := cmp.Or(8*s.Bitrate, defaultRate)
	if video != "" && (s.Copy == nil || *s.Copy) {
		most := total * 92 / 100
		if s.Copy != nil {
			most = math.MaxInt64
		}
		unfit := passable(ctx, p.in, video, most)
		if p.copied = unfit == nil; unfit != nil && s.Copy != nil {
			return nil, fmt.Errorf("the video of %s cannot be copied, since %w: set the camera otherwise, or let it be encoded", p.in.name, unfit)
		} else if unfit != nil {
			log.Info("the video is encoded anew", "cause", unfit)
		}
	}
	if p.Tracks, err = Encodable(ctx, video != "" && !p.copied, audio); err != nil {
		return nil, err
	}
	if p.copied {
		p.Tracks = slices.Insert(p.Tracks, 0, h264)
	} else if p.rate, err = videoRate(total, p.Tracks); err != nil {
		return nil, err
	}
	return p, nil
}

// sampleSeconds is how much of a video is judged, and so the longest that its keyframes may be apart.
const sampleSeconds = 5

// passable says why browsers could not take a video as it is, at a bitrate of at most most.
func passable(ctx context.Context, in input, description string, most int64) error {
	if !strings.Contains(description, "Video: h264") || !regexp.MustCompile(`, yuvj?420p[(,]`).MatchString(description) {
		return errors.New("it is not H.264 with 8 bits and 4:2:0")
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	command, output := in.open(ctx, "-loglevel", "error")
	command.Args = append(command.Args, "-map", "0:V:0", "-c", "copy", "-t", fmt.Sprint(sampleSeconds), "-f", "framecrc", "pipe:1")
	if err := command.Run(); err != nil {
		return fmt.Errorf("it broke off (%s)", output.cause(in, err))
	}
	return judge(string(output.text), most)
}

// judge reads ffmpeg's list of packets, in which only those that are no keyframe have flags.
func judge(packets string, most int64) error {
	var bytes, keys, first, last, num, den int64
	for line := range strings.Lines(packets) {
		var decoded, shown, duration, size int64
		if _, err := fmt.Sscanf(strings.ReplaceAll(line, " ", ""), "0,%d,%d,%d,%d,", &decoded, &shown, &duration, &size); err != nil {
			_, _ = fmt.Sscanf(line, "#tb 0: %d/%d", &num, &den) // Other lines leave them as they are.
			continue
		}
		if bytes == 0 {
			first = shown
		} else if shown < last {
			return errors.New("it has B-frames")
		}
		if last, bytes = shown, bytes+size; !strings.Contains(line, "F=") {
			keys++
		}
	}
	seconds := float64((last-first)*num) / float64(den)
	switch rate := 8 * float64(bytes) / seconds; {
	case keys < 2:
		return fmt.Errorf("its keyframes are %d s or more apart", sampleSeconds)
	case rate > float64(most):
		return fmt.Errorf("it takes %.0f kbit/s", rate/1000)
	}
	return nil
}
