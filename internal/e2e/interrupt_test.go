package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// stored asks home how many bytes it holds of the one file that it lacks. It
// speaks in the agent's name, so the agent's link must be cut.
func (f *field) stored() int64 {
	f.t.Helper()
	m := must(member.Load(f.agent.State))
	m.Home.URLs = []string{"https://" + f.home.TLS}
	probe := &rawAgent{t: f.t, dialer: m.Dialer(network.OS{}, rand.Reader), server: m.Home, grant: m.Grant}
	lacking := probe.connect().Resources
	probe.conn.Close(nil)
	if len(lacking) != 1 {
		f.t.Fatalf("home lacks %+v, want one file", lacking)
	}
	return lacking[0].Stored
}

// wholeVersion fails an answer that claims to be complete and is none of versions.
func wholeVersion(versions ...[]byte) func(rig.Response) error {
	return func(r rig.Response) error {
		if r.Err != nil { // Home is down, and the reader knows it.
			return nil
		}
		for _, data := range versions {
			if r.Status == http.StatusOK && bytes.Equal(r.Body, data) && r.Header.Get("ETag") == etagOf(data) {
				return nil
			}
		}
		return fmt.Errorf("status %d with %d bytes that are no version of it", r.Status, len(r.Body))
	}
}

func TestUploadSurvivesACutLinkAKilledAgentAndAKilledHome(t *testing.T) {
	t.Parallel()
	const size, rate = 20_000_000, 2_000_000
	f := newField(t)
	old, data := noise("old", 100_000), noise("new", size)
	f.seed(tree{"survey.bin": old})
	stopReading := f.keepReading("survey.bin", wholeVersion(old, data))
	f.uplink.SetRate(rate)
	f.write(tree{"survey.bin": data})

	// Whatever has crossed the link and is not on home's disk was wasted. Bytes
	// sent again without need show in the next account.
	wasted := f.sent()
	account := func(what string, stored int64) {
		cost := f.sent() - stored - wasted
		wasted += cost
		t.Logf("%s, at %d bytes: %d wasted, %.2f s of the link", what, stored, cost, float64(cost)/rate)
		if cost > rate {
			t.Errorf("%s cost more than a second of the link", what)
		}
	}
	publisher := f.agent.Publish(f.folder)
	for i, c := range []struct {
		what           string
		strike, revive func()
	}{
		{"a cut link", f.uplink.Cut, func() {}},
		{"a killed agent", func() { publisher.Kill() }, publisher.Restart},
		{"a killed home", func() { f.home.Kill() }, f.home.Restart},
	} {
		f.awaitSent(wasted + int64(i+1)*size/4)
		c.strike()
		f.uplink.Cut()
		c.revive()
		account(c.what, f.stored())
		f.expect(tree{"survey.bin": old})
		f.uplink.Restore()
	}
	f.await(tree{"survey.bin": data})
	stopReading()
	account("the rest", size)
	if restarts := publisher.Events("restart"); len(restarts) < 2 || restarts[len(restarts)-1].Int("offset") < size/2 {
		t.Errorf("since its crash the agent logged the restarts %v", restarts)
	}
}

func TestAgentAtANewAddressTakesOverFromItsDeadSession(t *testing.T) {
	t.Parallel()
	const size, rate = 3_000_000, 1_000_000
	// The dead session holds the only connection that home allows.
	f := newField(t, "--max-connections", "1")
	files := tree{"survey.bin": noise("survey", size)}
	f.write(files)
	f.uplink.SetRate(rate)
	publisher := f.agent.Publish(f.folder)
	f.awaitSent(size * 2 / 3)
	f.uplink.Strand()
	publisher.Restart()
	f.await(files)
	rig.Eventually(t, "the dead session ends", func() bool { return len(f.home.Events("left")) > 0 })
	if left := f.home.Events("left"); len(left) != 1 || !strings.Contains(left[0]["cause"], "another agent") {
		t.Errorf("home logged %v, want the dead session replaced and not timed out", left)
	}
	if f.sent() > size+rate {
		t.Errorf("%d bytes took %d", size, f.sent())
	}
}

func TestFileThatChangesDuringItsUploadIsNeverMixed(t *testing.T) {
	t.Parallel()
	const size = 1_500_000
	f := newField(t)
	first, second, third := noise("1", 1000), noise("2", size), noise("3", size)
	f.seed(tree{"map.bin": first})
	f.keepReading("map.bin", wholeVersion(first, second, third))
	f.uplink.SetRate(size / 2)
	f.write(tree{"map.bin": second})
	f.agent.Publish(f.folder)
	f.awaitSent(size / 3)

	// In place and at the same size, as a database would.
	file := must(os.OpenFile(f.name("map.bin"), os.O_WRONLY, 0))
	defer file.Close()
	must(file.Write(third))
	f.await(tree{"map.bin": third})
}
