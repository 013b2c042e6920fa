package update

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// frameOverhead is about what a frame's header and digest take.
	frameOverhead = 48
	// chunkBytes and HTTP's framing of them fill one TLS record.
	chunkBytes = 16<<10 - 8
)

// ErrChanged says that a source no longer holds its version.
var ErrChanged = protocol.Errorf(protocol.CodeMismatch, "it has changed since it was read")

// runLane sends one body of pieces, on a connection of its own.
func (s *Sender) runLane(t *transfer) {
	body, pieces := io.Pipe()
	l, header := &lane{Sender: s, transfer: t, wire: bufio.NewWriterSize(givingWay{pieces, s, t}, chunkBytes), shrink: 1, most: s.bodies.limit.Load()}, http.Header{}
	if l.out = l.wire; t.compressible() {
		header.Set("Content-Encoding", "zstd")
		l.encoder = s.packer.take(countedWriter{l.wire, &l.sent.wire}, t.work.left())
		l.out = l.encoder
	}
	var writing sync.WaitGroup
	writing.Go(func() {
		pieces.CloseWithError(s.pass(t, pieces, l.writePieces))
		s.signal()
	})
	err := s.post(s.Budget.Bind(t.ctx, t.account), fmt.Sprint(protocol.DataRoute, t.ID), header, body)
	_ = body.Close()
	writing.Wait()
	s.packer.release(l.encoder)
	if t.ctx.Err() == nil {
		err = s.bodies.judge(l.most, err)
	}
	t.work.leave(err)
	s.signal()
}

func (s *Sender) signal() {
	s.wake.Wake()
}

// lane writes the body of one request.
type lane struct {
	*Sender
	transfer *transfer
	// out is the encoder, if there is one, and otherwise wire.
	out     io.Writer
	wire    *bufio.Writer
	encoder *encoder
	// sent counts the frames written, and what the encoder has made of them. shrink is
	// the one over the other.
	sent   tally
	shrink float64
	file   []byte
	// most bounds the body.
	most int64
}

func (l *lane) writePieces() error {
	for flushed := int64(0); ; {
		size := min(int64(float64(l.pieceBytes.Load())*l.shrink), protocol.MaxPieceBytes)
		size = min(size, l.affordable(l.transfer.account))
		room := l.most - l.sent.decoded
		if room < minPieceBytes {
			size = 0
		}
		piece, ok := l.transfer.work.take(size, room)
		if !ok {
			return l.end()
		}
		err := l.writePiece(piece)
		// A block or a TLS record is of no use until it is whole, so on a slow link they stay short.
		if l.sent.decoded += piece.Length + frameOverhead; err == nil && l.sent.decoded-flushed >= size {
			flushed, err = l.sent.decoded, l.flush()
		}
		if err != nil {
			l.transfer.work.take(0, 0)
			return err
		}
	}
}

func (l *lane) flush() error {
	if l.encoder != nil {
		if err := l.encoder.Flush(); err != nil {
			return err
		}
		l.shrink = min(max(float64(l.sent.decoded)/float64(max(l.sent.wire, 1)), 1), mostShrink)
	}
	return l.wire.Flush()
}

func (l *lane) end() error {
	if l.encoder != nil {
		if err := l.encoder.Close(); err != nil {
			return err
		}
	}
	return l.wire.Flush()
}

// writePiece cannot be sure that a large source still holds the version. The server
// checks, against the digest that was announced.
func (l *lane) writePiece(piece span) error {
	source, err := l.Open(piece.Request)
	if err == nil {
		defer source.Close()
		if piece.whole() {
			err = l.readWhole(source, piece)
		}
	}
	if err != nil {
		l.transfer.work.skip(piece.Version, err)
		return nil
	}
	if _, err := l.out.Write(protocol.PieceHeader{Version: piece.Version, Range: piece.Range, Whole: piece.whole()}.Append(nil)); err != nil {
		return err
	}
	if piece.whole() {
		_, err = l.out.Write(l.file)
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(l.out, hash), io.NewSectionReader(source, piece.Start, piece.Length), piece.Length); err != nil {
		return fmt.Errorf("cannot send %s: %w", piece.Path, err)
	}
	_, err = l.out.Write(hash.Sum(nil))
	return err
}

func (l *lane) readWhole(source Source, piece span) error {
	l.file = slices.Grow(l.file[:0], int(piece.Size))[:piece.Size]
	if _, err := source.ReadAt(l.file, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if sha256.Sum256(l.file) != piece.Digest {
		return ErrChanged
	}
	return nil
}

type countedWriter struct {
	io.Writer
	count *int64
}

func (w countedWriter) Write(p []byte) (int, error) {
	*w.count += int64(len(p))
	return w.Writer.Write(p)
}
