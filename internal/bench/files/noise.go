package files

import (
	"context"
	"fmt"

	"github.com/fieldcast/fieldcast/internal/bench/report"
)

// media sets the TCP payload of an incompressible file on link A, in both
// directions, against its size.
func media(ctx context.Context, t trial) (figures []figure, err error) {
	const size = 20 * megabyte
	err = t.connected(ctx, linkA, func(s *stage) error {
		file, err := s.stageNoise("clip.mp4", size)
		if err != nil {
			return err
		}
		c, err := s.deliver(ctx, file)
		if err != nil {
			return err
		}
		over := float64(c.Both().Payload)/size - 1
		figures = []figure{{
			work: "Compressed media, " + report.Bytes(size), result: fmt.Sprintf("%.2f%% over its size", 100*over),
			notes: directions(c.Counts) + "; " + report.Seconds(c.took), goals: []report.Goal{report.Want("≤ 2% over", over <= 0.02)},
		}}
		return nil
	})
	return figures, err
}

// smallFiles times incompressible files on a long link, from the moment that their
// tree is moved into the folder until a reader has got them all. Their bytes need
// their size over the link's rate. rsync starts at that moment, so it has yet to connect.
func smallFiles(ctx context.Context, t trial) (figures []figure, err error) {
	const count, size = 1000, 2 * kilobyte
	err = t.connected(ctx, longLink, func(s *stage) error {
		files, err := s.stageMany(ctx, count, size)
		if err != nil {
			return err
		}
		if err := s.flush(ctx); err != nil {
			return err
		}
		c, err := s.deliver(ctx, files...)
		if err != nil {
			return err
		}
		ratio := c.took.Seconds() / longLink.Capacity.When(count*size).Seconds()
		figures = []figure{{
			work:   fmt.Sprintf("%d files of %s, %s round trip", count, report.Bytes(size), longLink.RoundTrip),
			result: fmt.Sprintf("%s, %.2f times what their bytes need", report.Seconds(c.took), ratio),
			notes:  directions(c.Counts), goals: []report.Goal{report.Want("≤ 1.5 times", ratio <= 1.5)},
		}}
		return nil
	})
	return figures, err
}
