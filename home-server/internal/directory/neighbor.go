package directory

import (
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

// maxURLs bounds what every agent is told about one neighbor.
const maxURLs = 8

// neighbor is one session with a neighbor server. Directory.mu guards its maps.
type neighbor struct {
	protocol.Present
	conn   *channel.Conn
	caller *signaling.Caller
	sites  map[protocol.Site]declaration
	relays map[protocol.Site]map[protocol.SourceID]*relay
	// untold are the sites whose audience has changed; wake says that there are some.
	untold map[protocol.Site]bool
	wake   chan struct{}
}

type declaration struct {
	protocol.Live
	order int64
}

// ServeNeighbor runs a neighbor's admitted session until it ends, and closes it.
// A newer session under the same name replaces it.
func (d *Directory) ServeNeighbor(conn *channel.Conn) (err error) {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer func() { conn.Close(err) }()
	present, err := greeting(conn)
	if err != nil {
		return err
	}
	n := &neighbor{
		Present: *present, conn: conn, caller: signaling.NewCaller(conn),
		sites:  map[protocol.Site]declaration{},
		relays: map[protocol.Site]map[protocol.SourceID]*relay{},
		untold: map[protocol.Site]bool{}, wake: make(chan struct{}, 1),
	}
	older, err := d.add(n)
	if err != nil {
		return err
	}
	defer d.remove(n)
	if older != nil {
		workers.Go(func() { older.conn.Close(displaced(older.conn.Welcome.Grant, conn.Welcome.Grant)) })
	}
	workers.Go(func() { d.tellAudience(n) })
	d.log.Info("neighbor connected", "neighbor", conn.Welcome.Grant.Name)
	for err == nil {
		err = d.receive(n)
	}
	d.log.Info("neighbor left", "neighbor", conn.Welcome.Grant.Name, "cause", err)
	return err
}

func greeting(conn *channel.Conn) (*protocol.Present, error) {
	m, err := conn.Receive()
	if err != nil {
		return nil, err
	}
	present, ok := m.(*protocol.Present)
	if !ok || len(present.URLs) == 0 || len(present.URLs) > maxURLs {
		return nil, protocol.Errorf(protocol.CodeBadMessage, "a neighbor begins with PRESENT and 1 to %d addresses", maxURLs)
	}
	err = serve.CheckURL(present.PublicURL, "--public-url", "https", "http")
	for _, address := range present.URLs {
		if err == nil {
			err = serve.CheckURL(address, "--peer-url", "https")
		}
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.CodeBadMessage, "%v", err)
	}
	return present, nil
}

func displaced(older, newer protocol.Grant) error {
	if older.Epoch < newer.Epoch {
		return protocol.Errorf(protocol.CodeFenced, "another server has joined as %s: join with a new invite to take the name back", older.Name)
	}
	return protocol.Errorf(protocol.CodeReplaced, "%s has connected again", older.Name)
}

func (d *Directory) add(n *neighbor) (older *neighbor, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	grant := n.conn.Welcome.Grant
	older = d.neighbors[grant.Name]
	if older != nil && older.conn.Welcome.Grant.Epoch > grant.Epoch {
		return nil, displaced(grant, older.conn.Welcome.Grant)
	}
	d.neighbors[grant.Name] = n
	d.announce()
	return older, nil
}

func (d *Directory) remove(n *neighbor) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, relays := range n.relays {
		for _, r := range relays {
			r.log.Close()
		}
	}
	if name := n.conn.Welcome.Grant.Name; d.neighbors[name] == n {
		delete(d.neighbors, name)
		d.announce()
	}
}

func (d *Directory) receive(n *neighbor) error {
	m, err := n.conn.Receive()
	switch m := m.(type) {
	case *protocol.Live:
		if err = m.Check(); err == nil {
			d.declare(n, m)
		}
	case *protocol.Lines:
		if err = feed.Check(m); err == nil {
			d.put(n, m)
		}
	case *protocol.Answer:
		n.caller.Deliver(m)
	}
	return err
}

func (d *Directory) declare(n *neighbor, live *protocol.Live) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.declarations++
	n.sites[live.Site] = declaration{*live, d.declarations}
	if len(live.Sources) == 0 {
		delete(n.sites, live.Site)
	}
	for id, r := range n.relays[live.Site] {
		if !slices.ContainsFunc(live.Sources, func(s protocol.Source) bool { return s.ID == id }) {
			r.log.Close()
		}
	}
}
