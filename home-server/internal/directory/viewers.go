package directory

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

// relay is home's one copy of a feed, which lasts as long as it has readers.
type relay struct {
	log     *feed.Log
	readers int
}

// Routes mounts /_/watch, /_/whep and /_/feed.
func (d *Directory) Routes(r chi.Router) { signaling.MountViewers(r, d.signal, d.serveFeed) }

// signal passes WHEP on to the neighbor, which alone keeps the session.
func (d *Directory) signal(r *http.Request, signal protocol.Signal) (protocol.Answer, error) {
	d.mu.Lock()
	n, _, err := d.find(signal.Site, signal.Name, protocol.KindStream)
	d.mu.Unlock()
	switch {
	case err == nil:
		return n.caller.Call(r.Context(), signal)
	case signal.Action != protocol.ActionOffer:
		err = signaling.NoSession()
	}
	return protocol.Answer{}, err
}

func (d *Directory) serveFeed(w http.ResponseWriter, r *http.Request, site protocol.Site, name protocol.Name) error {
	d.mu.Lock()
	n, source, err := d.find(site, name, protocol.KindFeed)
	var log *feed.Log
	if err == nil && n.PublicURL == "" {
		log = n.count(site, source.ID, +1)
	}
	d.mu.Unlock()
	switch {
	case err != nil:
		return err
	case log == nil:
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, n.PublicURL+"/_/feed/"+string(site)+"/"+string(name), http.StatusTemporaryRedirect)
		return nil
	}
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		n.count(site, source.ID, -1)
	}()
	log.ServeHTTP(w, r)
	return nil
}

// count adds to the readers of a feed. The caller holds Directory.mu.
func (n *neighbor) count(site protocol.Site, id protocol.SourceID, readers int) *feed.Log {
	if n.relays[site] == nil {
		n.relays[site] = map[protocol.SourceID]*relay{}
	}
	r := n.relays[site][id]
	if r == nil {
		r = &relay{log: feed.NewLog()}
		n.relays[site][id] = r
	}
	if r.readers += readers; r.readers == 0 {
		delete(n.relays[site], id)
	}
	n.untold[site] = true
	select {
	case n.wake <- struct{}{}:
	default:
	}
	return r.log
}

func (d *Directory) put(n *neighbor, m *protocol.Lines) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r := n.relays[m.Site][m.Source]; r != nil {
		r.log.Put(m.First, m.Lines...)
	}
}

// tellAudience keeps n told of home's readers until its session ends.
func (d *Directory) tellAudience(n *neighbor) {
	for {
		select {
		case <-n.wake:
		case <-n.conn.Context().Done():
			return
		}
		for _, audience := range d.untold(n) {
			if n.conn.Send(audience) != nil {
				return
			}
		}
	}
}

func (d *Directory) untold(n *neighbor) (messages []*protocol.Audience) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for site := range n.untold {
		audience := &protocol.Audience{Site: site, Viewers: map[protocol.SourceID]int{}}
		for id, r := range n.relays[site] {
			audience.Viewers[id] = r.readers
		}
		messages = append(messages, audience)
	}
	clear(n.untold)
	return messages
}
