package e2e

import (
	"context"
	"net/http"
	"testing"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// mirrorServer is where a mirror takes agents and peers.
func mirrorServer(mirror *rig.Home) channel.Server {
	return channel.Server{URLs: []string{"https://" + mirror.TLS}, Key: must(member.Load(mirror.Data)).Grant.Key}
}

// moveTo opens a session with another server.
func (a *rawAgent) moveTo(server channel.Server) {
	a.t.Helper()
	a.conn.Close(nil)
	a.server = server
	a.connect()
}

// sendAnnounce sends an announcement without More, and waits for the answer.
func (a *rawAgent) sendAnnounce(m *protocol.Announce) {
	a.t.Helper()
	a.send(m)
	rawExpect(a, func(s *protocol.Stats) bool { return s.Told })
}

func (a *rawAgent) privateEntry(path string, data []byte) protocol.Entry {
	e := a.entry(path, data)
	e.Private = true
	return e
}

func (a *rawAgent) deletionEntry(path string) protocol.Entry {
	e := a.entry(path, nil)
	e.Deleted = true
	e.Digest = protocol.Digest{}
	return e
}

// publishPrivate is publish for a private file.
func (a *rawAgent) publishPrivate(path string, data []byte) {
	a.t.Helper()
	e := a.privateEntry(path, data)
	a.sendAnnounce(a.signed(e))
	a.ask(rawStart(e.Version), protocol.VerdictGo)
	a.expectPost(http.StatusNoContent, e.Version, rawPiece(e.Version, data, 0, e.Size))
	a.ask(rawEnd(e.Version), protocol.VerdictHave)
}

// offerOf returns an entry as a mirror would offer it that has had it from this agent.
func (a *rawAgent) offerOf(e protocol.Entry) protocol.Offer {
	return protocol.Offer{Entry: e, Proof: must(a.signed(e).Proofs(a.grant))[0]}
}

// linkTo opens a link of the mesh, for one who has a mirror's grant.
func (a *rawAgent) linkTo(server channel.Server) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), rig.Patience)
	a.t.Cleanup(cancel)
	a.conn = must(a.dialer.Dial(ctx, server, a.grant))
	a.send(a.word())
}

// awaitHandled returns once the other side of a link has dealt with all that was sent. It answers
// a request for a version that it lacks in turn.
func (a *rawAgent) awaitHandled() {
	a.t.Helper()
	a.send(&protocol.SendMe{Token: "handled", Site: "camp", Versions: []protocol.Version{{Epoch: 1, Counter: 1}}})
	rawExpect(a, func(r *protocol.Relay) bool { return r.Token == "handled" })
}

// restartMirror starts a mirror on the same directory with other flags.
func restartMirror(t *testing.T, mirror *rig.Home, flags ...string) audience {
	t.Helper()
	mirror.Stop()
	return audience{t, rig.StartHomeOn(t, mirror.Data, flags...)}
}
