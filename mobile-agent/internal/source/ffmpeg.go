package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/child"
	"github.com/fieldcast/fieldcast/internal/redact"
	"github.com/fieldcast/fieldcast/protocol"
)

// Rates are in bits a second.
const (
	defaultRate = 700_000
	audioRate   = 32_000
	// audioOnWire adds the headers of 50 packets a second.
	audioOnWire  = 52_000
	minVideoRate = 40_000

	// packetBytes leaves room for SRTP, UDP and IPv6 in a path of 1,280 bytes.
	packetBytes  = 1200
	probeTimeout = 30 * time.Second
)

var streamLine = regexp.MustCompile(`(?m)^\s*Stream #0:\d+\S*: (Video|Audio): .*$`)

func ffmpeg(ctx context.Context, arguments ...string) (*exec.Cmd, *tail) {
	command := exec.CommandContext(ctx, "ffmpeg", append([]string{"-hide_banner", "-nostdin"}, arguments...)...)
	command.WaitDelay, command.SysProcAttr = time.Second, child.DiesWithParent()
	output := &tail{}
	command.Stdout, command.Stderr = output, output
	return command, output
}

// tail keeps the end of what ffmpeg prints.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-64<<10, 0):]
	return len(p), nil
}

// cause returns ffmpeg's last line, without the input's secrets. Nothing else of what ffmpeg prints
// about an input may be shown.
func (t *tail) cause(in input, otherwise error) string {
	text := strings.TrimSpace(string(t.text))
	if strings.Contains(text, "unknown keyword 'option'") {
		return "an RTSP camera needs ffmpeg 5 or later"
	}
	last := strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], in.address+": ")
	if last == "" {
		return fmt.Sprint(otherwise)
	}
	return redact.Text(last, in.url)
}

// probe opens the input once. It returns ffmpeg's description of its video, if it has any.
func probe(ctx context.Context, in input) (video string, audio bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	command, output := in.open(ctx)
	failure := command.Run() // It always fails, for want of an output.
	if ctx.Err() != nil {
		return "", false, fmt.Errorf("%s did not answer within 30 s: check --input", in.name)
	}
	for _, match := range streamLine.FindAllStringSubmatch(string(output.text), -1) {
		if audio = audio || match[1] == "Audio"; match[1] == "Video" && !strings.Contains(match[0], "(attached pic)") {
			video = cmp.Or(video, match[0])
		}
	}
	if video == "" && !audio {
		err = fmt.Errorf("ffmpeg can read no video or sound in %s (%s): check --input", in.name, output.cause(in, failure))
	}
	return video, audio, err
}

// h264 is what every browser offers, and takes any profile for.
var h264 = protocol.Track{Codec: protocol.CodecH264, Format: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f"}

// Encodable returns the tracks that this computer's ffmpeg would make.
func Encodable(ctx context.Context, video, audio bool) ([]protocol.Track, error) {
	command, output := ffmpeg(ctx, "-encoders")
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("ffmpeg does not run (%w): install it again", err)
	}
	return chooseTracks(video, audio, output.text)
}

func chooseTracks(video, audio bool, encoders []byte) (tracks []protocol.Track, err error) {
	has := func(encoder string) bool { return bytes.Contains(encoders, []byte(" "+encoder+" ")) }
	switch {
	case !video:
	case has("libx264"):
		tracks = append(tracks, h264)
	case has("libvpx"):
		tracks = append(tracks, protocol.Track{Codec: protocol.CodecVP8})
	default:
		return nil, errors.New("this ffmpeg has neither libx264 nor libvpx: install a full build")
	}
	if audio && !has("libopus") {
		return nil, errors.New("this ffmpeg lacks libopus: install a full build")
	}
	if audio {
		tracks = append(tracks, protocol.Track{Codec: protocol.CodecOpus})
	}
	return tracks, nil
}

// playOptions make ffmpeg read the input at the speed that it plays.
func playOptions(in input, loop bool) []string {
	options := []string{"-loglevel", "error"}
	if in.recorded {
		options = append(options, "-re")
	}
	// ffmpeg cannot seek in a script, so Run starts it anew for each pass of a URL.
	if in.recorded && loop && in.script == "" {
		options = append(options, "-stream_loop", "-1")
	}
	return options
}

// videoRate is what a total on the wire leaves for the picture itself.
func videoRate(total int64, tracks []protocol.Track) (int64, error) {
	if len(tracks) == 2 {
		total -= audioOnWire
	}
	rate := total * 92 / 100
	if rate < minVideoRate && tracks[0].Codec.Media() == "video" {
		return 0, errors.New("that bitrate is too low for video: give --bitrate at least 100kbit/s")
	}
	return rate, nil
}

func audioArguments() []string {
	return []string{"-map", "0:a:0", "-c:a", "libopus", "-b:a", strconv.Itoa(audioRate), "-ar", "48000", "-ac", "2"}
}

// copyArguments passes H.264 through, with its parameters before each keyframe, where a new viewer needs them.
func copyArguments() []string {
	return []string{"-map", "0:V:0", "-c:v", "copy", "-bsf:v", "h264_mp4toannexb,dump_extra"}
}

// pictureArguments makes ffmpeg write raw pictures, at a constant rate, to its standard output.
func pictureArguments(rate int64) []string {
	return []string{"-map", "0:V:0", "-vf", scale(rate), "-pix_fmt", "yuv420p", "-fpsmax", "30", "-f", "yuv4mpegpipe", "pipe:1"}
}

// videoArguments makes ffmpeg encode such pictures. It asks for a keyframe every
// second, since ffmpeg cannot be asked for one after a loss.
func videoArguments(codec protocol.Codec, rate int64) []string {
	bits := strconv.FormatInt(rate, 10)
	arguments := []string{
		"-loglevel", "error", "-probesize", "32", "-f", "yuv4mpegpipe", "-i", "pipe:0", "-vf", scale(rate),
		"-b:v", bits, "-maxrate", bits, "-bufsize", strconv.FormatInt(rate/2, 10), "-force_key_frames", "expr:gte(t,n_forced)",
	}
	if codec == protocol.CodecH264 {
		return append(arguments, "-c:v", "libx264", "-profile:v", "baseline", "-preset", "veryfast", "-tune", "zerolatency")
	}
	return append(arguments, "-c:v", "libvpx", "-deadline", "realtime", "-cpu-used", "8", "-lag-in-frames", "0", "-error-resilient", "1")
}

// scale is the filter that bounds the picture's height by what a bitrate can fill.
func scale(rate int64) string {
	height := 1080
	switch {
	case rate < 200_000:
		height = 240
	case rate < 500_000:
		height = 360
	case rate < 1_200_000:
		height = 480
	case rate < 3_000_000:
		height = 720
	}
	return fmt.Sprintf("scale=-2:'2*trunc(min(ih,%d)/2)'", height)
}
