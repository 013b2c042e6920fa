package ingest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// verifiers bounds the ENDs of one agent that are checked at once, and endings
	// those that wait.
	verifiers, endings = 16, 1024
	// Extents below shortExtent are merged. A slow link and small edits make many,
	// and each costs every reader a file to open.
	shortExtent = 1 << 20
)

// end answers END. It needs no running transfer, so a repeat does no harm.
// Reading a large file back takes a while, and other messages do not wait for it.
func (s *session) end(m *protocol.End) error {
	if err := checkVersions(m.Versions); err != nil {
		return err
	}
	if s.ending.Add(1) > endings {
		return protocol.Errorf(protocol.CodeTooLarge, "at most %d ENDs may await their answers", endings)
	}
	s.mu.Lock()
	running := s.transfers[m.Transfer]
	s.mu.Unlock()
	s.verifying.Go(func() {
		answer := &protocol.Offset{Transfer: m.Transfer}
		if running != nil {
			s.await(running.ctx, func() bool { return running.ended >= m.Requests })
			s.drop(func(t *transfer) bool { return t == running })
			*answer = running.offset()
		}
		s.checking <- struct{}{}
		defer func() { <-s.checking }()
		answer.Files = s.verify(m.Versions)
		s.ending.Add(-1)
		_ = s.conn.Send(answer) // Receive reports a channel that has ended.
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
	err := s.catalog.Verified(s.site, good)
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
	defer s.catalog.Pin(u.Content)()
	hash := sha256.New()
	err := s.readBack(u, hash)
	if err != nil && !errors.Is(err, blob.ErrDamaged) {
		return err
	}
	if protocol.Digest(hash.Sum(nil)) == u.Digest {
		return nil
	}
	// Pieces also seem to be gone while their disk is not mounted.
	if err := s.catalog.Marked(); err != nil {
		return err
	}
	if err := s.catalog.Discard(u); err != nil {
		return err
	}
	return protocol.Errorf(protocol.CodeMismatch, "the bytes of %s do not have the digest that was announced", u.Path)
}

// readBack copies an upload to w, and on the way merges its runs of short extents.
func (s *session) readBack(u catalog.Upload, w io.Writer) error {
	layout := s.catalog.Layout(u.Content)
	reader := s.blobs.Reader(s.site, layout)
	defer reader.Close()
	var extents []blob.Extent
	for offset := int64(0); offset < u.Size; {
		var err error
		if len(extents) == 0 {
			if extents, err = layout.From(offset); err != nil {
				return err
			}
		}
		if len(extents) == 0 || extents[0].Start != offset {
			return errOvertaken
		}
		run, n := extents[0].Range, 1
		for ; n < len(extents) && max(extents[n-1].Length, extents[n].Length) < shortExtent && run.Length+extents[n].Length <= protocol.MaxPieceBytes; n++ {
			run.Length += extents[n].Length
		}
		if n == 1 || !s.space.Spare(run.Length) {
			_, err = reader.CopyN(w, run.Length)
		} else {
			err = s.merge(u, run, io.TeeReader(reader, w))
		}
		if err = cmp.Or(err, s.ctx.Err()); err != nil {
			return err
		}
		offset, extents = run.End(), extents[n:]
	}
	return nil
}

var errOvertaken = protocol.Errorf(protocol.CodeBusy, "the same content is being checked for another transfer: try again")

func (s *session) merge(u catalog.Upload, run protocol.Range, from io.Reader) error {
	piece, err := s.blobs.Stage(from, run.Length)
	if err != nil {
		return err
	}
	return s.blobs.Commit(s.site, []*blob.Staged{piece}, func(durable int) error {
		if durable == 0 {
			return nil
		}
		return s.catalog.Merge(s.site, u, run, piece.Stored)
	})
}
