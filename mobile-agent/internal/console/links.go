package console

import (
	"context"
	"errors"
	"net/http"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/links"
)

func (c Console) share(ctx context.Context, request host.Share) (host.Shared, error) {
	shared, err := c.Host.Share(ctx, request)
	if errors.Is(err, host.ErrWholeSite) {
		err = question{"WholeSite", "This link would open the whole site, with every private file in it, now and later. Make it?"}
	}
	return shared, err
}

func (c Console) listLinks(w http.ResponseWriter, _ *http.Request) {
	list, err := links.List(c.Host.State)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(w, list)
}
