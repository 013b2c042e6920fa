package e2e

import (
	"crypto/sha256"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/fieldcast/fieldcast/protocol"
)

func rawCopy(v protocol.Version, base []byte, start, length, from int64) *protocol.Start {
	m := rawStart(v)
	m.Copies = []protocol.Copy{{Version: v, Base: protocol.Content{Digest: sha256.Sum256(base), Size: int64(len(base))},
		Runs: []protocol.Run{{Range: protocol.Range{Start: start, Length: length}, From: from}}}}
	return m
}

func TestCopiesAreCheckedAndStayWithinASite(t *testing.T) {
	t.Parallel()
	agent, site := rawSite(t)
	base := noise("base", 5000)
	agent.publish("base", base)

	tail := agent.announce("tail", base[1000:])
	agent.ask(rawCopy(tail, base, 0, 4000, 999), protocol.VerdictGo)
	agent.ask(rawEnd(tail), protocol.VerdictRefused)
	agent.ask(rawCopy(tail, base, 0, 4000, 1000), protocol.VerdictGo)
	agent.ask(rawEnd(tail), protocol.VerdictHave)
	site.expect(tree{"tail": base[1000:]})

	other := rawJoin(t, site.home, "other")
	v := other.announce("tail", base[1000:])
	if got := other.ask(rawCopy(v, base, 0, 4000, 1000), protocol.VerdictGo); !slices.Equal(got.Lacking, []protocol.Range{{Length: 4000}}) {
		t.Errorf("another site lacks only %v", got.Lacking)
	}
	if other.send(rawCopy(v, base, 1, 4000, 0)); other.dismissal() != protocol.CodeBadMessage {
		t.Error("a run beyond the file was not refused as such")
	}
}

func TestAFileThatArrivesWrongIsNeverReadAsComplete(t *testing.T) {
	t.Parallel()
	agent, site := rawSite(t)
	wrong := noise("wrong", 100_000)
	v := agent.announce("film", noise("right", len(wrong)))
	agent.ask(rawStart(v), protocol.VerdictGo)
	agent.expectPost(http.StatusNoContent, v, rawPiece(v, wrong, 0, 50_000), rawPiece(v, wrong, 50_000, 100_000))
	var bodies []io.Reader
	for header, length := range map[string]int{"": len(wrong), "bytes=1000-1999": 1000} {
		request := must(http.NewRequest(http.MethodGet, site.url("film"), nil))
		request.Header.Set("Range", header)
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		must(io.ReadFull(response.Body, make([]byte, length-1)))
		bodies = append(bodies, response.Body)
	}
	agent.ask(rawEnd(v), protocol.VerdictRefused)
	for _, body := range bodies {
		if rest, err := io.ReadAll(body); err == nil || len(rest) > 0 {
			t.Errorf("a reader got %d more bytes, and %v", len(rest), err)
		}
	}
}
