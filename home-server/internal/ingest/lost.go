package ingest

import (
	"bytes"
	"slices"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// takeLost answers LOST.
func (s *session) takeLost(m *protocol.Lost) error {
	if len(m.Versions) > protocol.MaxEntries {
		return protocol.Errorf(protocol.CodeTooLarge, "a LOST holds at most %d versions", protocol.MaxEntries)
	}
	if err := s.catalog.MarkLost(s.grant, m.Versions); err != nil {
		return s.worded(err)
	}
	files, err := s.catalog.Lost(s.site)
	if err != nil {
		return s.worded(err)
	}
	for _, v := range m.Versions {
		s.lost[v] = true
	}
	for _, file := range files {
		if !slices.Contains(m.Versions, file.Version) {
			continue
		}
		if err := s.salvage(file); err != nil {
			s.log.Warn("a file is lost, since its agent no longer has it either: `home-server check --repair-from BACKUP` takes it from a backup",
				"site", s.site, "path", file.Path, "cause", err)
		}
	}
	return s.reportFound()
}

// salvage mends a file that lies whole in one piece which the catalog does not name, as after a restore.
func (s *session) salvage(file catalog.LostFile) error {
	data, err := s.blobs.Read(blob.Name{Site: s.site, Digest: file.Content.Digest})
	if err != nil {
		return err
	}
	size := int64(len(data))
	if size != file.Content.Size {
		return blob.ErrLacking
	}
	// A fresh copy is safe from the collector until the catalog names it.
	piece, err := s.blobs.Stage(bytes.NewReader(data), size)
	if err != nil {
		return err
	}
	return s.blobs.Commit(s.site, []*blob.Staged{piece}, func(durable int) error {
		if durable == 0 {
			return nil
		}
		whole := blob.Extent{Range: protocol.Range{Length: size}, Piece: piece.Digest}
		return s.catalog.Mend(file, []blob.Extent{whole}, []catalog.SoundPiece{{Stored: piece.Stored, Size: size}})
	})
}

// reportFound tells the agent which of the versions that it has called lost are so no longer.
func (s *session) reportFound() error {
	if len(s.lost) == 0 {
		return nil
	}
	files, err := s.catalog.Lost(s.site)
	if err != nil {
		return s.worded(err)
	}
	still := map[protocol.Version]bool{}
	for _, file := range files {
		still[file.Version] = true
	}
	var found []protocol.Version
	for v := range s.lost {
		if !still[v] {
			found = append(found, v)
			delete(s.lost, v)
		}
	}
	for page := range slices.Chunk(found, protocol.MaxEntries) {
		if err := s.report(protocol.Stats{Found: page}, nil); err != nil {
			return err
		}
	}
	return nil
}
