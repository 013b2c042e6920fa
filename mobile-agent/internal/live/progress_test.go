package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestAStuckEncoderOrRecorderIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		sends, writes, fromSettings bool
		want                        string
	}{
		"all is well":             {sends: true, writes: true, want: "[]"},
		"the encoder is silent":   {want: "has stopped sending"},
		"the recorder is stuck":   {sends: true, want: "has written nothing"},
		"the agent's own at rest": {fromSettings: true, want: "[]"},
	} {
		s := &source{stream: rtc.NewStream([]protocol.Track{{Codec: protocol.CodecVP8}}), recording: func() {}, request: Request{fromSettings: c.fromSettings}}
		now := time.Unix(1_800_000_000, 0)
		for range 60 {
			now = now.Add(time.Second)
			if c.sends {
				s.received.Add(1000)
			}
			s.progress.observe(now, s.produced(), true)
			if c.writes {
				s.progress.saved()
			}
		}
		if got := fmt.Sprint(s.stuck(now)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %q", name, got, c.want)
		}
	}
}
