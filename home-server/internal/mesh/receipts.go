package mesh

import (
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/protocol"
)

// questionPause keeps the questions about a long backlog from taking much of a narrow link.
const questionPause = 250 * time.Millisecond

// keepAskingHome runs on a mirror's link with home. It asks which of the versions that the mirror has
// acknowledged to agents are now safe there, since until then the mirror must not erase them.
func (l *link) keepAskingHome() error {
	handedOver := map[offered]bool{}
	for {
		backoff.Sleep(l.ctx, reviewEvery)
		if l.ctx.Err() != nil {
			return nil
		}
		// Home's answer counts only once it has heard all that this mirror has to offer.
		if !l.hasOfferedAll() {
			continue
		}
		counts, err := l.Catalog.OwedCounts()
		if err != nil {
			return err
		}
		for site := range counts {
			if err := l.askAbout(site, handedOver); err != nil {
				return err
			}
		}
	}
}

func (l *link) hasOfferedAll() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.compared && len(l.dirty) == 0
}

func (l *link) askAbout(site protocol.Site, handedOver map[offered]bool) error {
	var after protocol.Version
	for {
		files, err := l.Catalog.Owed(site, after, offeredAtOnce)
		if err != nil || len(files) == 0 {
			return err
		}
		question := &protocol.Owed{Site: site}
		for _, f := range files {
			question.Versions = append(question.Versions, f.Version)
			after = f.Version
		}
		if err := l.handOver(site, files, handedOver); err != nil {
			return err
		}
		if err := l.conn.SendBulk(question); err != nil {
			return err
		}
		backoff.Sleep(l.ctx, questionPause)
	}
}

// handOver offers home, once, those files that a link without trust leaves out. A mirror has such
// files if it has lost its trust, or if they have become private since it took them.
func (l *link) handOver(site protocol.Site, files []catalog.OwedFile, handedOver map[offered]bool) error {
	var paths []protocol.Path
	for _, f := range files {
		if key := (offered{site, f.Version}); f.Withheld && !l.trusted && !handedOver[key] {
			handedOver[key] = true
			paths = append(paths, f.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	m, err := l.Catalog.Offers(site, true, slices.Compact(paths))
	if err != nil {
		return err
	}
	m.Handover = true
	return l.conn.SendBulk(m)
}

func (l *link) answerOwed(m *protocol.Owed) error {
	if l.Catalog.IsMirror() {
		return protocol.Errorf(protocol.CodeForbidden, "only home answers OWED")
	}
	if err := l.checkVersions(m.Site, m.Versions); err != nil {
		return err
	}
	safe, err := l.Catalog.Safe(m.Site, m.Versions)
	if len(safe) > 0 {
		l.send(&protocol.Safe{Site: m.Site, Versions: safe})
	}
	return err
}

func (l *link) takeSafe(m *protocol.Safe) error {
	if !l.isWithHome() {
		return protocol.Errorf(protocol.CodeForbidden, "only home sends SAFE")
	}
	if err := l.checkVersions(m.Site, m.Versions); err != nil {
		return err
	}
	return l.Catalog.Settle(m.Site, m.Versions)
}

func (l *link) checkVersions(site protocol.Site, versions []protocol.Version) error {
	if !l.shares(site) {
		return errNotShared(site)
	}
	if len(versions) > protocol.MaxEntries {
		return protocol.Errorf(protocol.CodeTooLarge, "an OWED or a SAFE holds at most %d versions", protocol.MaxEntries)
	}
	return nil
}
