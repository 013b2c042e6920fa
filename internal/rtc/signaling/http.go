// Package signaling carries WebRTC offers and answers, over HTTP as WHIP and WHEP
// or over a control channel, and mounts the routes that viewers use. It touches
// no media.
package signaling

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	offerType   = "application/sdp"
	trickleType = "application/trickle-ice-sdpfrag"
	// bodyTimeout bounds the wait for an offer's last byte.
	bodyTimeout = 30 * time.Second
)

// Handler acts on a signal that came with request r.
type Handler func(r *http.Request, signal protocol.Signal) (protocol.Answer, error)

// Mount serves WHIP or WHEP, which look alike, at pattern and its sessions below
// it. The pattern may hold {name} and {site}.
func Mount(router chi.Router, pattern string, handle Handler) {
	router.HandleFunc(pattern, handle.endpoint)
	router.HandleFunc(pattern+"/{session}", handle.session)
}

func (h Handler) endpoint(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Accept-Post", offerType)
	if r.Method != http.MethodPost {
		otherMethod(w, r, "GET, HEAD, OPTIONS, POST")
		return
	}
	answer, ok := h.call(w, r, protocol.ActionOffer, offerType)
	if !ok {
		return
	}
	w.Header().Set("Content-Type", offerType)
	w.Header().Set("Location", r.URL.Path+"/"+answer.Session)
	w.Header().Set("ETag", `"`+cmp.Or(answer.Tag, answer.Session)+`"`)
	for _, server := range answer.ICEServers {
		w.Header().Add("Link", link(server))
	}
	w.Header().Set("Accept-Patch", trickleType)
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, answer.SDP) // A session that nobody connects to ends by itself.
}

// link is a Link header's value as in RFC 9725, section 4.6.
func link(server protocol.ICEServer) string {
	value := "<" + server.URL + `>; rel="ice-server"`
	if quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace; server.Username != "" {
		value += `; username="` + quote(server.Username) + `"; credential="` + quote(server.Credential) + `"; credential-type="password"`
	}
	return value
}

func (h Handler) session(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPatch:
		h.patch(w, r)
	case http.MethodDelete:
		if _, ok := h.call(w, r, protocol.ActionHangUp, ""); ok {
			_, _ = io.WriteString(w, "ended\n") // ffmpeg takes an empty answer for a failure.
		}
	default:
		otherMethod(w, r, "DELETE, GET, HEAD, OPTIONS, PATCH")
	}
}

func (h Handler) patch(w http.ResponseWriter, r *http.Request) {
	if entityTag(r) == "" {
		http.Error(w, "a PATCH needs If-Match, with the session's ETag or, to restart ICE, *", http.StatusPreconditionRequired)
		return
	}
	switch answer, ok := h.call(w, r, protocol.ActionTrickle, trickleType); {
	case ok && answer.SDP == "":
		w.WriteHeader(http.StatusNoContent)
	case ok:
		w.Header().Set("Content-Type", trickleType)
		w.Header().Set("ETag", `"`+answer.Tag+`"`)
		_, _ = io.WriteString(w, answer.SDP) // The peer can restart again.
	}
}

// entityTag takes "*" in quotes as well, since the specifications' examples have it so.
func entityTag(r *http.Request) string { return strings.Trim(r.Header.Get("If-Match"), `"`) }

func otherMethod(w http.ResponseWriter, r *http.Request, allow string) {
	w.Header().Set("Allow", allow)
	switch r.Method {
	case http.MethodOptions:
		w.WriteHeader(http.StatusOK)
	case http.MethodGet, http.MethodHead:
		w.WriteHeader(http.StatusNoContent)
	default:
		http.Error(w, "this address takes only "+allow, http.StatusMethodNotAllowed)
	}
}

// call hands the request to h. If that fails, it has written the response.
func (h Handler) call(w http.ResponseWriter, r *http.Request, action protocol.Action, bodyType string) (answer protocol.Answer, ok bool) {
	signal := protocol.Signal{Action: action, Session: chi.URLParam(r, "session")}
	if action == protocol.ActionTrickle {
		signal.Tag = entityTag(r)
	}
	var err error
	signal.Site, signal.Name, err = Target(r)
	if err == nil && bodyType != "" {
		signal.SDP, err = readSDP(w, r, bodyType)
	}
	if err == nil {
		answer, err = h(r, signal)
	}
	if err != nil {
		Refuse(w, err)
	}
	return answer, err == nil
}

// Target returns the {site} and the {name} of r's route, if it has them.
func Target(r *http.Request) (site protocol.Site, name protocol.Name, err error) {
	if text := chi.URLParam(r, "site"); text != "" {
		if site, err = protocol.ParseSite(text); err != nil {
			return "", "", err
		}
	}
	if text := chi.URLParam(r, "name"); text != "" {
		name, err = protocol.ParseName(text)
	}
	return site, name, err
}

func readSDP(w http.ResponseWriter, r *http.Request, bodyType string) (string, error) {
	if given, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); given != bodyType {
		return "", protocol.Errorf(protocol.CodeWrongKind, "the body must be sent with Content-Type: %s", bodyType)
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // Not every ResponseWriter has deadlines.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, protocol.MaxSDPBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return "", protocol.Errorf(protocol.CodeTooLarge, "the SDP is larger than %d bytes: offer fewer tracks or codecs", protocol.MaxSDPBytes)
	}
	if err != nil {
		return "", protocol.Errorf(protocol.CodeBadOffer, "the SDP did not arrive whole: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return string(body), nil
}

// Refuse answers with err's message and the status that goes with its code.
func Refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch protocol.CodeOf(err) {
	case protocol.CodeBadName, protocol.CodeBadOffer, protocol.CodeBadMessage:
		status = http.StatusBadRequest
	case protocol.CodeForbidden:
		status = http.StatusForbidden
	case protocol.CodeNotFound:
		status = http.StatusNotFound
	case protocol.CodeReplaced:
		status = http.StatusConflict
	case protocol.CodeTooLarge:
		status = http.StatusRequestEntityTooLarge
	case protocol.CodeWrongKind:
		status = http.StatusUnsupportedMediaType
	case protocol.CodeUnsupported:
		status = http.StatusUnprocessableEntity
	case protocol.CodeNotLive:
		status = http.StatusConflict
		w.Header().Set("Retry-After", "1")
	case protocol.CodeOutdated:
		status = http.StatusPreconditionFailed
	case protocol.CodeNoNeighbor:
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "1")
	case protocol.CodeBusy, protocol.CodeHeld:
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "5")
	}
	http.Error(w, err.Error(), status)
}

// NoSession is the refusal for a session that has ended or never began.
func NoSession() error {
	return protocol.Errorf(protocol.CodeNotFound, "there is no such session: it may have ended already")
}
