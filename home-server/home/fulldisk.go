package home

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/disk"
)

// enoughRoom is how many bytes must be free before a disk that was full is said to have room.
const enoughRoom = 1 << 20

// fullDisk tells the operator once that the disk of a data directory is full, and once that it has room again.
type fullDisk struct {
	data string
	log  *slog.Logger
	full atomic.Bool
}

// logger returns one that passes over the failures which come of the full disk.
func (d *fullDisk) logger() *slog.Logger {
	return slog.New(fullDiskHandler{Handler: d.log.Handler(), disk: d})
}

// tolerate returns err, unless it comes of the full disk.
func (d *fullDisk) tolerate(err error) error {
	if !database.IsFull(err) {
		return err
	}
	if !d.full.Swap(true) {
		d.log.Error("the disk is full; serving what is here, and taking no changes", "data", d.data,
			"remedy", "free some space on that disk, but remove nothing from this directory; home then goes on by itself")
	}
	return nil
}

// refuse adds the remedy to an error that comes of the full disk.
func (d *fullDisk) refuse(err error) error {
	if database.IsFull(err) {
		return fmt.Errorf("%w: free some space on the disk of %s, but remove nothing from that directory, and start again", err, d.data)
	}
	return err
}

// review notices that room has returned. write must fail while there is none.
func (d *fullDisk) review(write func() error) {
	if !d.full.Load() {
		return
	}
	free, err := disk.OS{}.Free(d.data)
	if err != nil || free < enoughRoom || write() != nil {
		return
	}
	d.full.Store(false)
	d.log.Info("the disk has room again", "data", d.data)
}

type fullDiskHandler struct {
	slog.Handler
	disk *fullDisk
}

func (h fullDiskHandler) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if err, isError := attr.Value.Any().(error); isError && h.disk.tolerate(err) == nil {
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h fullDiskHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return fullDiskHandler{Handler: h.Handler.WithAttrs(attrs), disk: h.disk}
}

func (h fullDiskHandler) WithGroup(name string) slog.Handler {
	return fullDiskHandler{Handler: h.Handler.WithGroup(name), disk: h.disk}
}
