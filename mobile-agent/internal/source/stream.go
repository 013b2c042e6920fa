package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/protocol"
)

// settle lets the last packets out when ffmpeg has ended, and lets in an interrupt
// that reached ffmpeg first.
const settle = 300 * time.Millisecond

var errInputEnded = errors.New("the input has ended")

// StreamConfig says what to publish, and where.
type StreamConfig struct {
	// WHIP is the agent's address for the stream, and Token its bearer token, if any.
	WHIP, Token string
	// Input is "camera", "camera:DEVICE", a file or a URL.
	Input string
	// Bitrate is the stream's size on the wire in bytes a second; 0 means 700 kbit/s.
	Bitrate int64
	// Loop plays a file over and over.
	Loop bool
	Log  *slog.Logger
}

// Stream encodes the input with ffmpeg and publishes it. It returns nil when ctx
// or the input ends; ffmpeg has ended by then.
func Stream(ctx context.Context, config StreamConfig) error {
	err := publish(ctx, config)
	if ctx.Err() != nil || errors.Is(err, errInputEnded) {
		return nil
	}
	return err
}

func publish(ctx context.Context, config StreamConfig) error {
	in, err := resolve(config.Input)
	if err != nil {
		return err
	}
	tracks, err := probe(ctx, in)
	if err != nil {
		return err
	}
	rate, err := videoRate(cmp.Or(8*config.Bitrate, defaultRate), tracks)
	if err != nil {
		return err
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	stream, arguments := rtc.NewStream(tracks), inputArguments(in, config.Loop)
	for _, track := range tracks {
		socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer func() { _ = socket.Close() }()
		_ = socket.SetReadBuffer(1 << 20) // The system's own size holds all but the largest keyframes.
		workers.Go(func() { take(socket, stream.Inlet(track.Codec.Media())) })
		arguments = append(arguments, outputArguments(track.Codec, rate, socket.LocalAddr().(*net.UDPAddr).Port)...)
	}
	return push(ctx, config, stream, func() {
		config.Log.Info("streaming", "input", in.name, "codecs", codecNames(tracks))
		workers.Go(func() { end(encode(ctx, in, arguments)) })
	})
}

func codecNames(tracks []protocol.Track) string {
	var names []string
	for _, t := range tracks {
		names = append(names, string(t.Codec))
	}
	return strings.Join(names, ",")
}

// encode runs ffmpeg and returns why it ended.
func encode(ctx context.Context, in input, arguments []string) error {
	command, output := ffmpeg(ctx, arguments...)
	err := command.Run()
	backoff.Sleep(ctx, settle)
	if err != nil {
		return fmt.Errorf("ffmpeg stopped (%s): check %s, and start this command again", output.cause(in, err), in.name)
	}
	return errInputEnded
}

// take moves ffmpeg's packets into a track until socket is closed.
func take(socket *net.UDPConn, inlet *rtc.Inlet) {
	for {
		data := make([]byte, packetBytes)
		n, err := socket.Read(data)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var report rtcp.SenderReport
		var packet rtp.Packet
		switch {
		case n < 2:
		case rtcp.PacketType(data[1]) == rtcp.TypeSenderReport:
			if report.Unmarshal(data[:n]) == nil {
				inlet.Report(&report)
			}
		case packet.Unmarshal(data[:n]) == nil:
			inlet.Write(&packet)
		}
	}
}

// push publishes stream by WHIP until ctx or the session ends. It calls accepted
// once the agent has answered.
func push(ctx context.Context, config StreamConfig, stream *rtc.Stream, accepted func()) error {
	socket, err := (&net.ListenConfig{}).ListenPacket(ctx, "udp", ":0")
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	var session string
	err = rtc.Push(ctx, stream, rtc.Uplink{Socket: socket, Signal: func(ctx context.Context, offer string) (answer string, err error) {
		if answer, session, err = post(ctx, client, config.WHIP, config.Token, "application/sdp", strings.NewReader(offer)); err == nil {
			accepted()
		}
		return answer, err
	}})
	if session == "" {
		return err
	}
	// If this fails, the agent frees the session when it falls silent.
	if request, err := newRequest(context.WithoutCancel(ctx), http.MethodDelete, session, config.Token, nil); err == nil {
		if response, err := client.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the agent no longer takes the stream (%w): it has stopped, or another publisher took the name; start this command again", err)
}
