package home

import (
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/metrics"
	"github.com/fieldcast/fieldcast/protocol"
)

// figures tell of whole sites only: none names a file or a stream, which may be private.
func (p parts) figures(storage disk.FS, dir string) metrics.Source {
	return func(report metrics.Report) error {
		members, err := p.Catalog.Members()
		if p.Node != nil {
			report("cluster_current", "Whether this node reaches its database and its store.", metrics.Flag(p.Node.Current()), nil)
		} else if err != nil {
			return err
		}
		links, lacking := p.Mesh.Figures()
		report("mesh_links", "Links to mirrors, and to home.", int64(links), nil)
		report("mesh_lacking_files", "Files that peers have offered, and that have yet to come.", int64(lacking), nil)
		for _, m := range members {
			labels := map[string]string{string(m.Role): string(m.Name)}
			report(string(m.Role)+"_online", "Whether it is connected.", metrics.Flag(m.Online), labels)
			report(string(m.Role)+"_seen_timestamp_seconds", "When it last came or went.", m.Seen, labels)
			if m.Role == protocol.RoleSite {
				report("site_stored_bytes", "What counts against its quota.", m.Used, labels)
				report("site_faults", "Faults that its agent last told of.", m.Faults, labels)
				report("site_quota_bytes", "Its quota, or 0 for none.", m.Quota, labels)
			}
		}
		report("requests_total", "Requests for public files and listings.", p.sites.Requests(), nil)
		report("received_bytes_total", "Content stored from agents, uncompressed.", p.Ingest.Received(), nil)
		report("refusals_total", "Peers and clients that were turned away.", p.Limits.Refusals(), nil)
		scrubbed := p.scrubber.Figures()
		report("scrubbed_bytes_total", "Content that the background scrub has read.", scrubbed.Bytes, nil)
		report("scrub_finished_timestamp_seconds", "When the scrub last got through all content, or 0.", scrubbed.Finished, nil)
		report("damaged_pieces_total", "Pieces that were found damaged, and asked for again.", scrubbed.Damaged, nil)
		report("unreadable_pieces_total", "Times that a piece could not be read, and was kept since the fault may lie elsewhere.", scrubbed.Unreadable, nil)
		free, err := storage.Free(dir)
		report("disk_free_bytes", "Room on the disk of --data.", free, nil)
		return err
	}
}
