package station

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/redact"
	"github.com/fieldcast/fieldcast/internal/tomlfile"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/protocol"
)

// FileName is that of the settings, in the state directory. They are never read from the
// published folder, where whoever may add a file could name a camera or a file to follow.
const FileName = "settings.toml"

// Settings are the streams and feeds that `publish` keeps live.
type Settings struct {
	Streams map[protocol.Name]Stream `toml:"streams"`
	Feeds   map[protocol.Name]Feed   `toml:"feeds"`
	// loaded tells settings that name nothing from settings that were not read.
	loaded bool
	// saved is when the file was last written.
	saved time.Time
}

// Stream has the flags of `live`.
type Stream struct {
	Input   string `toml:"input"`
	Bitrate rate   `toml:"bitrate"`
	Copy    *bool  `toml:"copy"`
	Loop    bool   `toml:"loop"`
	Record  bool   `toml:"record"`
	Private *bool  `toml:"private"`
}

// rate is no number to the decoder, which would take one without a unit.
type rate struct{ cli.Rate }

// Feed follows a file.
type Feed struct {
	File    string `toml:"file"`
	Private *bool  `toml:"private"`
}

// requests returns what the settings ask for under each name.
func (s Settings) requests() map[protocol.Name]live.Request {
	requests := map[protocol.Name]live.Request{}
	for name, stream := range s.Streams {
		requests[name] = live.Request{Audience: audience(stream.Private), Record: stream.Record}
	}
	for name, feed := range s.Feeds {
		requests[name] = live.Request{Audience: audience(feed.Private)}
	}
	return requests
}

func audience(private *bool) live.Audience {
	switch {
	case private == nil:
		return live.Unstated
	case *private:
		return live.Private
	}
	return live.Public
}

// Load reads the settings in a state directory. Without the file they are empty.
func Load(dir string) (s Settings, err error) {
	s.loaded = true
	name := filepath.Join(dir, FileName)
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	if info, err := os.Stat(name); err == nil {
		s.saved = info.ModTime()
	}
	_, err = tomlfile.Decode(name, text, &s, "input, bitrate, copy, loop, record and private under [streams.NAME], nor file and private under [feeds.NAME]",
		`write it like input = "rtsp://192.168.1.20/main" or record = true, and a path with backslashes in 'single quotes'`)
	if err == nil {
		if err = s.check(); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	if err != nil {
		// The error may quote a camera's address that stands in the wrong place.
		return s, errors.New(redact.Usage(err.Error(), strings.FieldsFunc(string(text), endsValue)))
	}
	return s, nil
}

func endsValue(r rune) bool { return strings.ContainsRune("\"'\r\n", r) }

func (s Settings) check() error {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(s.Streams)), slices.Sorted(maps.Keys(s.Feeds))) {
		stream, isStream := s.Streams[name]
		feed, isFeed := s.Feeds[name]
		switch _, err := protocol.ParseName(string(name)); {
		case err != nil:
			return err
		case isStream && isFeed:
			return fmt.Errorf("%s is both a stream and a feed: rename one", name)
		case isFeed && !filepath.IsAbs(feed.File):
			return fmt.Errorf(`the feed %s needs its file's full path, as in file = "/var/log/wind.log"`, name)
		case isFeed:
		case !filepath.IsAbs(stream.Input) && !strings.Contains(stream.Input, "://") && !strings.HasPrefix(stream.Input+":", "camera:"):
			return fmt.Errorf(`the stream %s needs an input that is "camera", a URL, or a file's full path`, name)
		case stream.Copy != nil && *stream.Copy && stream.Bitrate.Rate != 0:
			return fmt.Errorf("the stream %s has both copy and bitrate: leave one out", name)
		case stream.Bitrate.Rate != 0 && stream.Bitrate.Rate < 100_000/8:
			return fmt.Errorf(`the stream %s needs a bitrate of at least "100kbit/s"`, name)
		}
	}
	if len(s.Streams)+len(s.Feeds) > protocol.MaxSources {
		return fmt.Errorf("a site has at most %d streams and feeds", protocol.MaxSources)
	}
	return nil
}
