package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/incoming"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/protocol"
)

// question is a refusal that a person can lift, by sending the request again with a consent.
type question struct{ consent, text string }

func (q question) Error() string { return q.text }

// fail answers with a line of text.
func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if q, ok := errors.AsType[question](err); ok {
		w.Header().Set("Fieldcast-Consent", q.consent)
		status = http.StatusConflict
	} else if errors.Is(err, incoming.ErrDiskFull) {
		status = http.StatusInsufficientStorage
	}
	http.Error(w, err.Error(), status)
}

// action takes and gives JSON. Its refusals are a line of text.
func action[Request, Answer any](act func(context.Context, Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var answer Answer
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, protocol.MaxMessageBytes)).Decode(&request)
		if err == nil {
			answer, err = act(r.Context(), request)
		}
		if err != nil {
			fail(w, err)
			return
		}
		reply(w, answer)
	}
}

func onFolder[Request any](c Console, act func(*intake.Intake, Request) error) http.HandlerFunc {
	return action(func(_ context.Context, request Request) (done struct{}, _ error) {
		in, err := c.Host.Intake()
		if err != nil {
			return done, err
		}
		return done, act(in, request)
	})
}

func pause(in *intake.Intake, r struct{ Paused bool }) error {
	in.Pause(r.Paused)
	return nil
}

func hurry(in *intake.Intake, r struct {
	Path protocol.Path
	Undo bool
}) error {
	return in.Hurry(r.Path, !r.Undo)
}

// recordSwitch turns the recording of a stream on or off.
type recordSwitch struct {
	Name protocol.Name
	On   bool
}

func (c Console) record(_ context.Context, r recordSwitch) (done struct{}, _ error) {
	return done, c.Host.Link.Live.Record(r.Name, r.On)
}

func confirm(in *intake.Intake, r struct{ Held int64 }) error { return in.Confirm(r.Held) }
