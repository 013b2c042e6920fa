package protocol

import (
	"slices"
	"strings"
)

// Limits of the live path.
const (
	// MaxSources bounds the streams and feeds of a site.
	MaxSources = 64
	// MaxLineBytes bounds a line of a feed.
	MaxLineBytes = 64 << 10
	// MaxSDPBytes bounds an offer or an answer.
	MaxSDPBytes = 64 << 10

	maxSourceIDBytes = 32
	maxFormatBytes   = 512
)

// Kind says what a live resource is. Peers pass over kinds that they do not know.
type Kind string

// The kinds.
const (
	KindStream Kind = "stream"
	KindFeed   Kind = "feed"
)

// SourceID is random, and new each time that a name is published.
type SourceID string

// Source is one publication of a stream or a feed.
type Source struct {
	ID   SourceID `json:"id"`
	Name Name     `json:"name"`
	Kind Kind     `json:"kind"`
	// Tracks are a stream's: at most one of video and one of audio.
	Tracks []Track `json:"tracks,omitempty"`
	// Private keeps it from all but those who come with one of Links.
	Private bool     `json:"private,omitzero"`
	Links   []Digest `json:"links,omitempty"`
	// Held, unless nil, says that nothing of it is sent for now.
	Held *Hold `json:"held,omitempty"`
}

// Codec is an encoding's name as in SDP's rtpmap, in lower case.
type Codec string

// The codecs.
const (
	CodecVP8  Codec = "vp8"
	CodecH264 Codec = "h264"
	CodecOpus Codec = "opus"
)

// Media returns "video", "audio" or, for an unknown codec, "".
func (c Codec) Media() string {
	switch c {
	case CodecVP8, CodecH264:
		return "video"
	case CodecOpus:
		return "audio"
	}
	return ""
}

// Track is the video or the audio of a stream.
type Track struct {
	Codec Codec `json:"codec"`
	// Format holds the encoder's parameters, as in SDP's fmtp.
	Format string `json:"format,omitempty"`
}

// Check fails unless l is well formed.
func (l *Live) Check() error {
	if len(l.Sources) > MaxSources {
		return Errorf(CodeTooLarge, "a site has at most %d streams and feeds", MaxSources)
	}
	links := 0
	for i, s := range l.Sources {
		if s.Name == "" || s.ID == "" || len(s.ID) > maxSourceIDBytes ||
			slices.ContainsFunc(l.Sources[:i], func(t Source) bool { return t.ID == s.ID || t.Name == s.Name }) {
			return Errorf(CodeBadMessage, "each source needs a name and an id, of at most %d bytes, of its own", maxSourceIDBytes)
		}
		if links += len(s.Links); links > MaxLinks {
			return Errorf(CodeTooLarge, "a site has at most %d links", MaxLinks)
		}
		if s.Kind == KindStream {
			if err := CheckTracks(s.Tracks); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckTracks fails unless tracks make a stream.
func CheckTracks(tracks []Track) error {
	if len(tracks) == 0 || len(tracks) > 2 || len(tracks) == 2 && tracks[0].Codec.Media() == tracks[1].Codec.Media() {
		return Errorf(CodeUnsupported, "a stream has one video track, one audio track, or one of each")
	}
	for _, t := range tracks {
		if t.Codec.Media() == "" {
			return Errorf(CodeUnsupported, "the codec %.40q is not supported: use VP8, H.264 or Opus", t.Codec)
		}
		if len(t.Format) > maxFormatBytes || strings.ContainsAny(t.Format, "\r\n") {
			return Errorf(CodeUnsupported, "the parameters of %s must be one line of at most %d bytes", t.Codec, maxFormatBytes)
		}
	}
	return nil
}

// NotLive is the refusal for a name that nobody is publishing.
func NotLive(site Site, name Name) *Error {
	return Errorf(CodeNotLive, "%s/%s is not live at the moment: try again shortly", site, name)
}

// Admits reports whether a viewer may have s who has come with a link, or with the zero digest.
func (s Source) Admits(link Digest) bool {
	if link == (Digest{}) {
		return !s.Private
	}
	return slices.Contains(s.Links, link)
}

// Expect fails unless s, a source of site, is of the given kind.
func (s Source) Expect(site Site, kind Kind) error {
	if s.Kind != kind {
		return Errorf(CodeWrongKind, "%s/%s is a %s, not a %s: open /_/watch/%[1]s/%[2]s", site, s.Name, s.Kind, kind)
	}
	return nil
}
