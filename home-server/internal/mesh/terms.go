package mesh

import "github.com/fieldcast/fieldcast/protocol"

// tellTerms sends a site's terms, unless the peer has been sent the same.
func (l *link) tellTerms(site protocol.Site) error {
	terms, err := l.Catalog.SignedTerms(site)
	if err != nil || terms == (protocol.Terms{Site: site}) {
		return err
	}
	l.mu.Lock()
	known := l.commonTerms[site] == terms
	l.commonTerms[site] = terms
	l.mu.Unlock()
	if known {
		return nil
	}
	return l.conn.Send(&terms)
}

// takeTerms passes what is new in the peer's terms on to all links.
func (l *link) takeTerms(m *protocol.Terms) error {
	if m.Site == "" || !l.shares(m.Site) {
		return errNotShared(m.Site)
	}
	l.mu.Lock()
	l.commonTerms[m.Site] = *m
	l.mu.Unlock()
	news, err := l.Catalog.TakeTerms(m)
	if news {
		l.Changed(m.Site, nil)
	}
	return err
}

// offerAllTerms has a new link begin with the terms of the sites that both sides carry.
func (l *link) offerAllTerms() error {
	sites, err := l.Catalog.Sites()
	for _, site := range sites {
		if l.shares(site) {
			l.offer(site, nil)
		}
	}
	return err
}
