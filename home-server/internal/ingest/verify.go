package ingest

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// end answers END. It needs no running transfer, so a repeat does no harm.
// Reading a large file back takes a while, and other messages do not wait for it.
func (s *session) end(m *protocol.End) error {
	if err := checkVersions(m.Versions); err != nil {
		return err
	}
	answer := &protocol.Offset{Transfer: m.Transfer}
	for _, t := range s.drop(func(t *transfer) bool { return t.id == m.Transfer }) {
		answer.Received = t.received.Load()
	}
	s.verifying.Go(func() error {
		answer.Files = s.verify(m.Versions)
		return s.conn.Send(answer)
	})
	return nil
}

// verify switches readers to those versions that are whole and have their digest.
func (s *session) verify(versions []protocol.Version) []protocol.FileOffset {
	_, uploads := s.offsets(versions)
	var good []catalog.Upload
	failures := map[int64]error{} // By content, which versions may share.
	for _, u := range uploads {
		if _, checked := failures[u.ID]; !checked && len(u.Lacking) == 0 {
			if failures[u.ID] = s.check(u); failures[u.ID] == nil {
				good = append(good, u)
			}
		}
	}
	err := s.catalog.Verified(good)
	files, _ := s.offsets(versions)
	for i, f := range files {
		failure := errors.Join(failures[uploads[f.Version].ID], err)
		if failure != nil && f.Verdict == protocol.VerdictGo && s.ctx.Err() == nil {
			files[i] = s.refuse(f.Version, failure)
		}
	}
	return files
}

// check reads an upload back as a reader would. Pieces that are wrong or gone
// are forgotten, so that they are sent again.
func (s *session) check(u catalog.Upload) error {
	reader := s.blobs.Reader(s.site, s.catalog.Layout(u.Content))
	defer reader.Close()
	hash := sha256.New()
	var err error
	for left := u.Size; left > 0 && err == nil; left -= protocol.MaxPieceBytes {
		if err = s.ctx.Err(); err == nil {
			_, err = reader.CopyN(hash, min(left, protocol.MaxPieceBytes))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	if protocol.Digest(hash.Sum(nil)) == u.Digest {
		return nil
	}
	if err := s.catalog.Discard(u); err != nil {
		return err
	}
	return protocol.Errorf(protocol.CodeMismatch, "the bytes of %s do not have the digest that was announced", u.Path)
}
