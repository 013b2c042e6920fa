package intake

import (
	"slices"

	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/chunks"
	"github.com/fieldcast/fieldcast/protocol"
)

// leastReuse is what a copy must save to be worth its words and a round trip.
const leastReuse = 512

// draw lets a request reuse a content that the server holds. One that it has verified
// replaces any other. One that it holds in part is used only if the file has merely
// grown since: otherwise its bytes may have been read in the middle of the change.
func (r *Requests) draw(request *update.Request, content protocol.Content, verified bool) error {
	if content.Size < leastReuse || !verified && !request.Appended {
		return nil
	}
	base, err := r.in.State.Chunks(content)
	if err != nil {
		return err
	}
	next, err := r.in.State.Chunks(request.Content())
	if err != nil {
		return err
	}
	source, err := r.Open(*request)
	if err != nil {
		return nil // The transfer will say so.
	}
	defer source.Close()
	runs := chunks.Match(base, next, source, protocol.MaxRuns-1)
	var reused int64
	for _, run := range runs {
		reused += run.Length
	}
	reuse := protocol.Copy{Version: request.Version, Base: content, Runs: runs}
	switch {
	case reused < leastReuse:
	case verified:
		request.Copies, request.Reused = []protocol.Copy{reuse}, reused
	case len(runs) == 1 && reused == content.Size && runs[0].Start == 0:
		request.Copies = append(slices.Clone(request.Copies[:min(len(request.Copies), 1)]), reuse)
	}
	return nil
}
