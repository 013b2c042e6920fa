package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/console"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

func (a Agent) header() http.Header { return http.Header{"Authorization": {"Bearer " + a.Token}} }

// Status asks the agent.
func (a Agent) Status(ctx context.Context) (s status.Status, err error) {
	err = a.ask(ctx, http.MethodGet, console.StatusRoute, nil, &s)
	return s, err
}

// Share has the agent make or revoke a link.
func (a Agent) Share(ctx context.Context, share host.Share) (s host.Shared, err error) {
	err = a.ask(ctx, http.MethodPost, console.ShareRoute, share, &s)
	return s, err
}

// Remove has the agent take something off the site.
func (a Agent) Remove(ctx context.Context, removal host.Removal) (r host.Removed, err error) {
	err = a.ask(ctx, http.MethodPost, console.RemoveRoute, removal, &r)
	return r, err
}

// Confirm has the agent release held files.
func (a Agent) Confirm(ctx context.Context, confirmation privacy.Confirmation) (c host.Confirmed, err error) {
	err = a.ask(ctx, http.MethodPost, console.ConfirmRoute, confirmation, &c)
	return c, err
}

func (a Agent) ask(ctx context.Context, method, route string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	request, err := http.NewRequestWithContext(ctx, method, a.URL+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = a.header()
	response, err := a.client().Do(request)
	if errors.Is(err, errStranger) {
		return fmt.Errorf("at %s, %w: stop it, and start the agent again", a.URL, errStranger)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the agent at %s is running, but does not answer, so it may be publishing nothing: resume it if it was suspended, or stop it and start it again", a.URL)
	}
	if err != nil {
		return fmt.Errorf("%w at %s", ErrNoAgent, a.URL)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(response.Body).Decode(answer)
	case http.StatusBadRequest:
		cause, _ := io.ReadAll(response.Body) // A part of it still says something.
		return errors.New(string(bytes.TrimSpace(cause)))
	}
	return fmt.Errorf("the agent at %s answered %q: start it again", a.URL, response.Status)
}
