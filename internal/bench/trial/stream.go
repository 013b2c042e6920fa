package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/testbed"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
	"github.com/fieldcast/fieldcast/protocol"
)

// stream publishes the camera from the field and watches it on the server's side,
// until ctx ends.
func (b *bed) stream(ctx context.Context, s stage, c *camera) error {
	socket, err := b.Field.Socket()
	if err != nil {
		return err
	}
	// MediaMTX cuts VP8 into new packets, but passes slices of H.264 on whole.
	publisher, err := rtcpeer.Publish(ctx, s.whip, rtcpeer.PublisherConfig{Video: protocol.CodecH264, Frames: c.out, Socket: socket, Client: b.Field.Client()})
	if err != nil {
		return fmt.Errorf("cannot publish the stream: %w", err)
	}
	defer publisher.Close()
	for {
		if socket, err = b.Server.Socket(); err != nil {
			return err
		}
		viewer, err := rtcpeer.Watch(ctx, s.whep, rtcpeer.ViewerConfig{OnFrame: c.arrived, Socket: socket, Client: b.Server.Client()})
		if err == nil {
			<-ctx.Done()
			viewer.Close()
			return nil
		}
		// A server refuses viewers until it has heard of the stream.
		if _, refused := errors.AsType[*rtcpeer.Refusal](err); !refused || testbed.SleepUntil(ctx, time.Now().Add(50*time.Millisecond)) != nil {
			return fmt.Errorf("cannot watch the stream: %w", err)
		}
	}
}
