package host

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

// lowDisk is what is left of a disk that its operator should hear of.
const lowDisk = 500_000_000

// Condition is what the operator can read of the agent from shore.
func (h *Host) Condition() *protocol.Condition {
	s, err := h.Status()
	c := &protocol.Condition{Version: cli.Version(), PendingFiles: s.Pending.Files, PendingBytes: s.Pending.Bytes}
	fault := func(happened bool, format string, args ...any) {
		if happened {
			c.Faults = append(c.Faults, fmt.Sprintf(format, args...))
		}
	}
	fault(err != nil, "the state cannot be read: %v", err)
	c.Faults = append(c.Faults, s.Concerns...)
	for _, l := range s.Live {
		c.Live = append(c.Live, l.Name)
	}
	if free, err := (disk.OS{}).Free(cmp.Or(s.Folder, h.Dir)); err == nil {
		c.FreeBytes = free
		fault(free < lowDisk, "less than %s of its disk is free", humanize.Bytes(lowDisk))
	}
	c.Trim()
	return c
}
