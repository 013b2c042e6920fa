package host

import (
	"context"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
)

// Confirmed is the answer to a confirmation. Publishing says that home will hear of it without another command.
type Confirmed struct {
	Files      int
	Publishing bool
}

// Confirm makes held files public, on a person's word.
func (h *Host) Confirm(_ context.Context, c privacy.Confirmation) (Confirmed, error) {
	files, err := privacy.Confirm(c, h.State)
	if err != nil {
		return Confirmed{}, err
	}
	h.Link.Log.Info("held files were confirmed as public", "files", files)
	in, none := h.Intake()
	if none == nil {
		in.Released()
	}
	return Confirmed{files, none == nil}, nil
}
