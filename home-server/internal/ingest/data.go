package ingest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/protocol"
)

// stagedPieces is how far a request may run ahead of the disk.
const stagedPieces = 16

var statusOf = map[protocol.Code]int{
	protocol.CodeForbidden:  http.StatusForbidden,
	protocol.CodeNotFound:   http.StatusNotFound,
	protocol.CodeBusy:       http.StatusTooManyRequests,
	protocol.CodeBadMessage: http.StatusBadRequest,
	protocol.CodeMismatch:   http.StatusBadRequest,
	protocol.CodeTooLarge:   http.StatusRequestEntityTooLarge,
	protocol.CodeStorage:    http.StatusInsufficientStorage,
}

// ServeData takes a body of pieces, and answers 204 once all are durable.
func (s *Service) ServeData(w http.ResponseWriter, r *http.Request) {
	s.mu.RLock()
	session := s.byToken[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	s.mu.RUnlock()
	refusal := protocol.Errorf(protocol.CodeForbidden, "the token belongs to no session: connect again")
	if session != nil {
		err := session.receive(w, r)
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		refusal = s.refusal(session.site, err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Connection", "close")
	w.WriteHeader(statusOf[refusal.Code])
	_ = json.NewEncoder(w).Encode(refusal)
}

// join adds a request to a transfer, until leave is called.
func (s *session) join(id string) (t *transfer, leave func(), err error) {
	number, err := strconv.ParseInt(id, 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	if t = s.transfers[protocol.Transfer(number)]; err != nil || t == nil || t.ctx.Err() != nil {
		return nil, nil, protocol.Errorf(protocol.CodeNotFound, "no such transfer is running: send RESTART")
	}
	if t.open > 0 && !s.slots.take(s.site) {
		return nil, nil, protocol.Errorf(protocol.CodeBusy, "no further connection is allowed now: wait")
	}
	t.open++
	t.requests.Add(1)
	return t, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if t.open--; t.open > 0 {
			s.slots.release(s.site)
		}
		t.requests.Done()
	}, nil
}

type stagedPiece struct {
	catalog.Piece
	file *blob.Staged
}

// receive reads pieces while earlier ones are synced. Whatever ends the body, the
// whole pieces before that are kept.
func (s *session) receive(w http.ResponseWriter, r *http.Request) error {
	t, leave, err := s.join(strings.TrimPrefix(r.URL.Path, protocol.DataRoute))
	if err != nil {
		return err
	}
	defer leave()
	group, ctx := errgroup.WithContext(t.ctx)
	interrupted := make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now())
		close(interrupted)
	})
	staged := make(chan stagedPiece, stagedPieces)
	group.Go(func() error { return s.commit(staged) })
	body := &body{from: http.MaxBytesReader(w, r.Body, protocol.MaxBodyBytes), session: s, transfer: t}
	err = s.stage(ctx, t, bufio.NewReaderSize(body, 32<<10), staged)
	close(staged)
	if !keep() {
		<-interrupted
		err = errors.Join(protocol.Errorf(protocol.CodeNotFound, "the transfer was stopped: send RESTART"), err)
	}
	if failure := group.Wait(); failure != nil {
		err = failure
	}
	for piece := range staged {
		piece.file.Discard()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return protocol.Errorf(protocol.CodeBadMessage, "the body ends within a piece")
	}
	return err
}

func (s *session) stage(ctx context.Context, t *transfer, body *bufio.Reader, staged chan<- stagedPiece) error {
	for {
		header, err := protocol.ReadPieceHeader(body)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return protocol.Errorf(cmp.Or(protocol.CodeOf(err), protocol.CodeBadMessage), "%v", err)
		}
		content, ok := t.contents[header.Version]
		if !ok || header.Range.End() > content.Size {
			return protocol.Errorf(protocol.CodeBadMessage, "the piece lies outside the versions of this transfer")
		}
		file, err := s.blobs.Stage(body, header.Range.Length)
		if err != nil {
			return err
		}
		piece := stagedPiece{catalog.Piece{Content: content.ID, Range: header.Range}, file}
		if _, err = io.ReadFull(body, piece.Digest[:]); err == nil && piece.Digest != file.Digest {
			err = protocol.Errorf(protocol.CodeMismatch, "a piece does not have the digest that follows it")
		}
		if err != nil {
			file.Discard()
			return err
		}
		select {
		case staged <- piece:
		case <-ctx.Done():
			file.Discard()
			return ctx.Err()
		}
	}
}

// commit makes staged pieces durable, and then names them in the catalog, as many
// in one transaction as are waiting.
func (s *session) commit(staged <-chan stagedPiece) error {
	var durable []catalog.Piece
	for piece := range staged {
		if err := piece.file.Commit(s.site); err != nil {
			return errors.Join(err, s.catalog.AddPieces(durable))
		}
		if durable = append(durable, piece.Piece); len(staged) == 0 || len(durable) == stagedPieces {
			if err := s.catalog.AddPieces(durable); err != nil {
				return err
			}
			durable = nil
		}
	}
	return nil
}

// body counts what a request brings, and words its failures as the agent's fault.
type body struct {
	from     io.Reader
	session  *session
	transfer *transfer
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	if n > 0 {
		b.transfer.received.Add(int64(n))
		b.transfer.idle.Reset(2 * channel.Silence)
		b.session.notify()
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return n, protocol.Errorf(protocol.CodeTooLarge, "a body holds at most %d bytes", protocol.MaxBodyBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, protocol.Errorf(protocol.CodeBadMessage, "the body was cut: %v", err)
	}
	return n, err
}
