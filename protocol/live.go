package protocol

// Neighbors is home's directory, sent to agents and neighbors whenever it changes.
type Neighbors struct {
	Neighbors []Neighbor `json:"neighbors"`
}

// Neighbor is a neighbor server that is connected to home.
type Neighbor struct {
	Grant Grant    `json:"grant"`
	URLs  []string `json:"urls"`
	// Full says that it has little or no room for more viewers.
	Full bool `json:"full,omitempty"`
}

// Present is a neighbor's first message to home: where others find it.
type Present struct {
	// URLs are its addresses for peers.
	URLs []string `json:"urls"`
	// PublicURL is set if browsers may be sent to it.
	PublicURL string `json:"public_url,omitempty"`
}

// Load tells home how many viewers of streams a neighbor has, and can take.
type Load struct {
	Viewers  int `json:"viewers"`
	Capacity int `json:"capacity"`
}

// Live lists all that a site has live. An agent tells its neighbor, which adds
// Site and Epoch and tells home, which tells the other neighbors.
type Live struct {
	Site    Site     `json:"site,omitempty"`
	Epoch   Epoch    `json:"epoch,omitzero"`
	Sources []Source `json:"sources"`
	// Turn grows each time that the agent takes a neighbor. After Epoch, it decides
	// between two that claim to carry the site.
	Turn int64 `json:"turn,omitempty"`
	// Via names the neighbor that carries the site, if that is not the sender or the
	// agent's peer.
	Via Name `json:"via,omitempty"`
	// Away says that the agent has been cut off, and may yet return.
	Away bool `json:"away,omitempty"`
}

// Audience lists the sources that are wanted, with the number of their viewers,
// which is 0 in the few seconds after the last has left. Nothing else is sent. A
// neighbor tells the agent. Home and other neighbors tell a neighbor of the copies
// that they take.
type Audience struct {
	Site    Site             `json:"site,omitempty"`
	Viewers map[SourceID]int `json:"viewers"`
}

// Lines are consecutive lines of a feed, without their line ends.
type Lines struct {
	Site   Site     `json:"site,omitempty"`
	Source SourceID `json:"source"`
	// First is the number of the first of them. A feed counts from 0.
	First int64    `json:"first"`
	Lines []string `json:"lines"`
	// Oldest is the least number that can still be recalled. Without it, that is First.
	Oldest *int64 `json:"oldest,omitempty"`
}

// Recall asks the sender of a wanted feed for the lines from First up to End, which
// is not one of them.
type Recall struct {
	Site   Site     `json:"site,omitempty"`
	Source SourceID `json:"source"`
	First  int64    `json:"first"`
	End    int64    `json:"end"`
}

// Receipt tells an agent what has reached its neighbor in this session.
type Receipt struct {
	// Bytes counts each RTP packet once, as its payload plus 12, and each line as
	// its length plus 1.
	Bytes int64 `json:"bytes"`
	// Next is, for each wanted feed, the number after that of its latest line.
	Next map[SourceID]int64 `json:"next,omitempty"`
}

// Probe asks a neighbor when it arrived, which shows the queue on the uplink, and how
// far the neighbor is.
type Probe struct {
	Number uint32 `json:"number"`
}

// Echo answers a Probe at once.
type Echo struct {
	Number uint32 `json:"number"`
	// Time is when the probe arrived, in microseconds since 1970 by the neighbor's clock.
	Time int64 `json:"time"`
}

// Action is a step in the life of a WebRTC session.
type Action string

// The actions, which match WHIP's and WHEP's POST, PATCH and DELETE.
const (
	ActionOffer   Action = "offer"
	ActionTrickle Action = "trickle"
	ActionHangUp  Action = "hang-up"
)

// Signal is WebRTC signalling sent to a neighbor: by an agent, which offers to
// send a stream, by home for a viewer, or by another neighbor for its copy. The
// neighbor replies with Answer.
type Signal struct {
	// Request is the sender's number for this exchange.
	Request int64  `json:"request"`
	Action  Action `json:"action"`
	Site    Site   `json:"site,omitempty"`
	Name    Name   `json:"name"`
	// Session, from the Answer to an offer, goes with the other actions.
	Session string `json:"session,omitempty"`
	SDP     string `json:"sdp,omitempty"`
	// Tag goes with a trickle. It is that of the latest Answer, or "*".
	Tag string `json:"tag,omitempty"`
	// Home adds the address of a viewer, and the Link by which it has come, if any.
	Client string `json:"client,omitempty"`
	Link   Digest `json:"link,omitzero"`
	// Camera, from home, says that it is no viewer but the site's device of this epoch, which sends.
	Camera Epoch `json:"camera,omitzero"`
	// CameraSeconds goes with a camera's offer. It is how much longer the phone's link holds.
	// The neighbor ends the stream then, whether or not it can reach home.
	CameraSeconds int64 `json:"camera_seconds,omitzero"`
}

// Answer replies to a Signal. Its Error refuses that Signal alone.
type Answer struct {
	Request int64  `json:"request"`
	Session string `json:"session,omitempty"`
	SDP     string `json:"sdp,omitempty"`
	// Tag names the ICE credentials in SDP.
	Tag string `json:"tag,omitempty"`
	// ICEServers are for a viewer that cannot reach the neighbor by itself.
	ICEServers []ICEServer `json:"ice_servers,omitempty"`
	Error      *Error      `json:"error,omitempty"`
}

// ICEServer is a STUN or TURN server.
type ICEServer struct {
	URL        string `json:"url"`
	Username   string `json:"username,omitempty"`
	Credential string `json:"credential,omitempty"`
}

// The error codes of the live path.
const (
	CodeNotLive     Code = "not-live"
	CodeNoNeighbor  Code = "no-neighbor"
	CodeOutdated    Code = "outdated"
	CodeWrongKind   Code = "wrong-kind"
	CodeBadOffer    Code = "bad-offer"
	CodeUnsupported Code = "unsupported"
)

func (*Neighbors) verb() string { return "NEIGHBORS" }
func (*Present) verb() string   { return "PRESENT" }
func (*Load) verb() string      { return "LOAD" }
func (*Recall) verb() string    { return "RECALL" }
func (*Live) verb() string      { return "LIVE" }
func (*Audience) verb() string  { return "AUDIENCE" }
func (*Lines) verb() string     { return "LINES" }
func (*Receipt) verb() string   { return "RECEIPT" }
func (*Probe) verb() string     { return "PROBE" }
func (*Echo) verb() string      { return "ECHO" }
func (*Signal) verb() string    { return "SIGNAL" }
func (*Answer) verb() string    { return "ANSWER" }
