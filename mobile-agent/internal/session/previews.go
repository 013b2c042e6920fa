package session

import (
	"context"
	"time"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/internal/update"
)

// longWait is how long a picture must take by itself for a preview to be worth its bytes.
const longWait = 2 * time.Second

// offerPreview starts on the next preview, unless one is under way. Until the link has
// been measured, nobody knows what will take long.
func (s *session) offerPreview(ctx context.Context) {
	rate, _ := s.sender.Rate()
	if rate == 0 || s.decision.Limit == 0 || !s.previewing.TryLock() {
		return
	}
	picture, found := s.requests.NextPicture(int64(rate * longWait.Seconds()))
	if !found {
		s.previewing.Unlock()
		return
	}
	s.workers.Go(func() {
		defer s.previewing.Unlock()
		if err := s.sendPreview(ctx, picture); err != nil && ctx.Err() == nil {
			s.Log.Info("no preview", "path", picture.Path, "cause", err)
		}
	})
}

func (s *session) sendPreview(ctx context.Context, picture update.Request) error {
	source, err := s.requests.Open(picture)
	if err != nil {
		return err
	}
	defer source.Close()
	defer context.AfterFunc(ctx, func() { _ = source.Close() })()
	jpeg, err := preview.Make(source, picture.Size)
	if err != nil {
		return err
	}
	return s.sender.Preview(ctx, picture, jpeg)
}
