package scrub

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/outage"
	"github.com/fieldcast/fieldcast/internal/backoff"
)

const (
	// A pass reads bytesPerSecond. A piece counts as at least leastCost, since a disk also has to seek it.
	bytesPerSecond = 8_000_000
	leastCost      = 80_000
	// The progress is saved after batchPieces, which take up to half a minute.
	batchPieces = 64
	// lease is how long other nodes leave a batch to the one that has begun it.
	lease = 5 * time.Minute
	// lookEvery is how often a server asks whether a batch is due.
	lookEvery = time.Minute
	// After a pass comes a rest of restFactor times its length, within these bounds.
	restFactor                = 100
	shortestRest, longestRest = 10 * time.Minute, 7 * 24 * time.Hour
	// remoteRest takes the place of that for a bucket.
	remoteRest = 30 * 24 * time.Hour
)

// progress is kept in the catalog, so that a pass goes on after a restart, and the nodes of a cluster share one.
type progress struct {
	// Due is when the next batch may begin, and Finished when the last pass ended, in seconds since 1970.
	Due      int64 `json:"due"`
	Finished int64 `json:"finished"`
	// Last is the piece that the present pass has read last. The other fields count for that pass.
	Last       blob.Name     `json:"last,omitzero"`
	Pieces     int64         `json:"pieces"`
	Bytes      int64         `json:"bytes"`
	Damaged    int64         `json:"damaged"`
	Unreadable int64         `json:"unreadable"`
	Spent      time.Duration `json:"spent"`
}

func (p progress) encode() []byte {
	encoded, _ := json.Marshal(p) // It holds only numbers and text.
	return encoded
}

// due also holds for a time too far ahead, which only a wrong clock can have written.
func (p progress) due() bool {
	wait := time.Until(time.Unix(p.Due, 0))
	return wait <= 0 || wait > 2*remoteRest
}

func (s *Scrubber) runPasses(ctx context.Context) {
	if _, _, err := s.load(); err != nil {
		s.complain(ctx, err)
	}
	for backoff.Sleep(ctx, lookEvery); ctx.Err() == nil; {
		worked, err := s.step(ctx)
		if err != nil {
			s.complain(ctx, err)
		}
		if !worked || err != nil {
			backoff.Sleep(ctx, lookEvery)
		}
	}
}

func (s *Scrubber) complain(ctx context.Context, err error) {
	if ctx.Err() == nil && !errors.Is(err, outage.ErrAway) {
		s.Log.Error("cannot scrub", "error", err)
	}
}

// load returns the progress, and the form in which it is stored.
func (s *Scrubber) load() (p progress, stored []byte, err error) {
	stored, err = s.Catalog.ScrubProgress()
	if err != nil {
		return p, nil, err
	}
	if json.Unmarshal(stored, &p) != nil {
		p = progress{}
	}
	s.finished.Store(p.Finished)
	return p, stored, nil
}

// step reads one batch, if one is due and no other node takes it first.
func (s *Scrubber) step(ctx context.Context) (worked bool, err error) {
	p, stored, err := s.load()
	if err != nil || !p.due() {
		return false, err
	}
	p.Due = time.Now().Add(lease).Unix()
	leased := p.encode()
	// A disk that is too full to take the lease is not scrubbed until it has room.
	if won, err := s.Catalog.SwapScrubProgress(stored, leased); !won {
		return false, err
	}
	more, failure := s.readBatch(ctx, &p)
	p.Due = time.Now().Unix()
	if !more && failure == nil {
		p = s.finish(p)
	}
	_, err = s.Catalog.SwapScrubProgress(leased, p.encode())
	return true, errors.Join(failure, err)
}

// readBatch advances p, and reports whether pieces may be left.
func (s *Scrubber) readBatch(ctx context.Context, p *progress) (more bool, err error) {
	pieces, err := s.Catalog.PiecesAfter(p.Last, batchPieces)
	if err != nil {
		return true, err
	}
	for _, piece := range pieces {
		var damaged bool
		_, err := s.Blobs.Read(piece.Name)
		if errors.Is(err, blob.ErrDamaged) {
			damaged, err = s.examine(piece.Name)
		}
		switch {
		case errors.Is(err, outage.ErrAway) || err != nil && ctx.Err() != nil:
			return true, err
		case err != nil:
			s.leave(piece.Name, err)
			p.Unreadable++
		case damaged:
			p.Damaged++
		}
		pause := time.Duration(max(piece.Size, leastCost)) * time.Second / bytesPerSecond
		p.Last = piece.Name
		p.Pieces++
		p.Bytes += piece.Size
		p.Spent += pause
		s.bytes.Add(piece.Size)
		backoff.Sleep(ctx, pause)
		if ctx.Err() != nil {
			return true, nil
		}
	}
	return len(pieces) == batchPieces, nil
}

// finish logs a pass, and returns the progress with which the next one begins.
func (s *Scrubber) finish(p progress) progress {
	rest := max(restFactor*min(p.Spent, longestRest/restFactor), shortestRest)
	if s.Remote {
		rest = remoteRest
	}
	now := time.Now()
	if p.Pieces > 0 {
		s.Log.Info("scrubbed all content", "pieces", p.Pieces, "bytes", p.Bytes, "damaged", p.Damaged, "unreadable", p.Unreadable, "next", now.Add(rest).Truncate(time.Second))
	}
	s.finished.Store(now.Unix())
	return progress{Due: now.Add(rest).Unix(), Finished: now.Unix()}
}
