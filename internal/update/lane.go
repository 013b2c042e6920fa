package update

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// frameOverhead is more than a frame's header and digest take.
	frameOverhead = 128
	// chunkBytes and HTTP's framing of them fill two TLS records.
	chunkBytes = 32<<10 - 8
)

// runLane sends one body of pieces, on a connection of its own.
func (s *Sender) runLane(t *transfer) {
	body, pieces := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() { pieces.CloseWithError(s.writePieces(t, pieces)) })
	err := s.post(t, body)
	_ = body.Close()
	writing.Wait()
	t.work.leave(err)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Sender) post(t *transfer, body io.Reader) error {
	url := fmt.Sprint(s.Conn.URL, protocol.DataRoute, t.ID)
	request, err := http.NewRequestWithContext(t.ctx, http.MethodPost, url, body)
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.Conn.Welcome.Token}, "User-Agent": {""}}
	response, err := s.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	var refusal protocol.Error
	if json.NewDecoder(io.LimitReader(response.Body, protocol.MaxMessageBytes)).Decode(&refusal) != nil || refusal.Code == "" {
		return protocol.Errorf(protocol.CodeInternal, "an upload was answered with %q: check any proxy in front of the server", response.Status)
	}
	return &refusal
}

func (s *Sender) writePieces(t *transfer, body io.Writer) error {
	out := bufio.NewWriterSize(body, chunkBytes)
	for room := int64(protocol.MaxBodyBytes); ; {
		piece, ok := t.work.take(min(s.pieceBytes.Load(), room-frameOverhead))
		if !ok {
			return out.Flush()
		}
		err := s.writePiece(t, out, piece)
		// A TLS record is of no use until it is whole, so on a slow link they stay short.
		if err == nil && int64(out.Buffered()) >= s.pieceBytes.Load() {
			err = out.Flush()
		}
		if err != nil {
			t.work.take(0)
			return err
		}
		room -= piece.Length + frameOverhead
	}
}

// writePiece does not check that the source still holds the version. The server
// does, against the digest that was announced.
func (s *Sender) writePiece(t *transfer, out io.Writer, piece span) error {
	source, err := s.Open(piece.Request)
	if err != nil {
		t.work.skip(piece.Version, err)
		return nil
	}
	defer source.Close()
	if _, err := out.Write(protocol.PieceHeader{Version: piece.Version, Range: piece.Range}.Append(nil)); err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(out, hash), io.NewSectionReader(source, piece.Start, piece.Length), piece.Length); err != nil {
		return fmt.Errorf("cannot send %s: %w", piece.Path, err)
	}
	_, err = out.Write(hash.Sum(nil))
	return err
}
