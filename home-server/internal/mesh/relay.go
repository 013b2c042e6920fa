package mesh

import (
	"context"

	"github.com/fieldcast/fieldcast/protocol"
)

// relayed is the way to the other end of an errand.
type relayed struct {
	link  *link
	token string
	ctx   context.Context
	stop  context.CancelFunc
	inbox chan protocol.Message
}

func (l *link) relayed(token string) relayed {
	r := relayed{link: l, token: token, inbox: make(chan protocol.Message, 64)}
	r.ctx, r.stop = context.WithCancel(l.ctx)
	return r
}

func (r relayed) Context() context.Context { return r.ctx }

func (r relayed) Send(m protocol.Message) error {
	r.link.send(&protocol.Relay{Token: r.token, Message: m})
	return r.ctx.Err()
}

func (r relayed) pass(m protocol.Message) {
	select {
	case r.inbox <- m:
	case <-r.ctx.Done():
	}
}

// relay passes over a message for an errand that has ended.
func (l *link) relay(m *protocol.Relay) {
	l.mu.Lock()
	d := l.deliveries[m.Token]
	l.mu.Unlock()
	if m.Message == nil {
		return
	} else if d != nil {
		d.pass(m.Message)
	} else if e := l.errand(m.Token); e != nil {
		e.hear(m.Message)
	}
}
