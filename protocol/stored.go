package protocol

// Announce tells home which paths changed. Home acknowledges it with Stats.
type Announce struct {
	// Entries are in order of their counters.
	Entries   []Entry   `json:"entries,omitempty"`
	Signature Signature `json:"signature,omitzero"`
	// More says that the agent has yet to tell all it knows, or to finish its
	// first scan. Home calls nothing current before an Announce without it.
	More bool `json:"more,omitzero"`
	// Pull says that every file is sent only on demand.
	Pull bool `json:"pull,omitzero"`
	// Listed asks home to name the site on its root page.
	Listed bool `json:"listed,omitzero"`
	// Through, unless 0, moves the server's cursor past entries that were left out.
	Through int64 `json:"through,omitzero"`
	// Unconfirmed says that the agent is stuck or is holding something, so that the site may differ
	// from its folder. Home then calls nothing current, as with More.
	Unconfirmed bool `json:"unconfirmed,omitzero"`
	// Positions says that readers may have the positions in the site's photos and videos.
	Positions bool `json:"positions,omitzero"`
	// Outdated lists up to MaxEntries public paths whose files have changed, and have no new version yet.
	// Each Announce replaces the list of the one before.
	Outdated []Path `json:"outdated,omitempty"`
	// Waits says for how long the publisher's budget holds files back.
	Waits Waits `json:"waits,omitzero"`
}

// Waits are in seconds from now, so that the two sides need no common clock. Zero means that nothing waits.
type Waits struct {
	// Requests is for the files that are sent only when a reader asks.
	Requests int64 `json:"requests,omitzero"`
	// Changes is for all other files, except those that the budget keeps a reserve for.
	Changes int64 `json:"changes,omitzero"`
}

// Stats is all that home tells an agent unasked. A session's first Stats, up to
// and including the first without More, list everything that home lacks.
type Stats struct {
	// Announced is the highest counter of this epoch that home has on disk.
	Announced int64 `json:"announced"`
	// Highest, in the opening Stats, is the highest counter that has come by the mesh, if that is above Announced.
	Highest int64 `json:"highest,omitzero"`
	// Known, in a mirror's opening Stats, are runs of counters above Announced that it serves already.
	Known []Range `json:"known,omitempty"`
	// Coming says that home lacks versions which it leaves out of Resources, since the mesh may bring them.
	Coming bool `json:"coming,omitzero"`
	// Ceiling is the most connections that the agent may use for updates.
	Ceiling int `json:"ceiling"`
	// Resources are announced versions that home lacks. The Stats that moves
	// Announced past an entry lists it here, unless home has its content already.
	Resources []Resource `json:"resources,omitempty"`
	// Found are versions that Lost has named, and that home no longer lacks.
	Found []Version `json:"found,omitempty"`
	// Progress acknowledges data of running transfers.
	Progress []Offset `json:"progress,omitempty"`
	More     bool     `json:"more,omitzero"`
	// Told marks the answer to an Announce without More.
	Told bool `json:"told,omitzero"`
	// Held says that home has been told all, and still serves nothing of the site, since it was restored from a backup.
	Held bool `json:"held,omitzero"`
	// Inherited is left out if there are none. Rules, in the opening Stats,
	// is the digest of the text that home has.
	Inherited Inheritance `json:"inherited,omitzero"`
	Rules     Digest      `json:"rules,omitzero"`
}

// Resource is what home knows about a path whose latest version it lacks.
type Resource struct {
	Version Version `json:"version"`
	// Accesses and Updates count reads and announced changes of the path, each
	// weighted by its age. They are the A and U of the priority A/U.
	Accesses float64 `json:"accesses,omitzero"`
	Updates  float64 `json:"updates"`
	// Stored is how many bytes of this version home holds.
	Stored int64 `json:"stored,omitzero"`
	// Served is the path's content that readers get, and Partial one that home holds
	// in part and has not verified. A Copy may draw on either.
	Served  Content `json:"served,omitzero"`
	Partial Content `json:"partial,omitzero"`
	// Previewed says that home has a preview of this version.
	Previewed bool `json:"previewed,omitzero"`
}

// Content names the bytes of a version.
type Content struct {
	Digest Digest `json:"digest"`
	Size   int64  `json:"size"`
}

// Check asks the agent to look whether these paths have changed.
type Check struct {
	Paths []Path `json:"paths"`
}

// Want says that a reader asked for a path whose latest version home lacks.
type Want struct {
	Version Version `json:"version"`
	// Missing says that home has no older copy to give either.
	Missing bool `json:"missing,omitzero"`
}

// Transfer is an agent's number for one large update or a batch of small ones.
// It means nothing outside the session.
type Transfer int64

// Start asks to begin a transfer. Home answers with Offset.
type Start struct {
	Transfer Transfer  `json:"transfer"`
	Versions []Version `json:"versions"`
	Copies   []Copy    `json:"copies,omitempty"`
}

// Copy says that parts of a version are the same as parts of another content of the
// site. Home takes what it holds of them, and the rest is lacking as ever.
type Copy struct {
	Version Version `json:"version"`
	Base    Content `json:"base"`
	Runs    []Run   `json:"runs"`
}

// Run is a range of a version whose bytes stand in the base at From.
type Run struct {
	Range
	From int64 `json:"from"`
}

// Restart is Start for versions of which a part was sent before.
type Restart Start

// Suspend stops a transfer. Home closes its data connections and answers with Offset.
type Suspend struct {
	Transfer Transfer `json:"transfer"`
}

// End says that all of a transfer was sent. Home checks the digests, switches
// readers to the new versions and answers with Offset.
type End struct {
	Transfer Transfer  `json:"transfer"`
	Versions []Version `json:"versions"`
	// Requests is how many data requests the transfer has made. Home waits for them,
	// so that END need not wait for their answers.
	Requests int `json:"requests,omitzero"`
}

// Offset says how much of a transfer home holds.
type Offset struct {
	Transfer Transfer `json:"transfer"`
	// Received counts the body bytes read for this transfer, durable or not, and
	// Decoded what they came to once decompressed.
	Received int64        `json:"received,omitzero"`
	Decoded  int64        `json:"decoded,omitzero"`
	Files    []FileOffset `json:"files,omitempty"`
}

// Verdict is home's answer for one version.
type Verdict string

// The verdicts.
const (
	// VerdictGo asks for the ranges in Lacking, and then End.
	VerdictGo Verdict = "go"
	// VerdictHave says that the version is verified, durable and served, or outdated.
	VerdictHave Verdict = "have"
	// VerdictWait says that a ceiling is reached: start again a little later.
	VerdictWait Verdict = "wait"
	// VerdictRefused comes with an Error.
	VerdictRefused Verdict = "refused"
)

// FileOffset is the state of one version at home.
type FileOffset struct {
	Version Version `json:"version"`
	Verdict Verdict `json:"verdict"`
	// Offset is the length of the verified, durable prefix.
	Offset int64 `json:"offset,omitzero"`
	// Lacking are the bytes still to send, in order. There are several ranges
	// when several connections were cut.
	Lacking []Range `json:"lacking,omitempty"`
	Error   *Error  `json:"error,omitempty"`
}

// Range is Length bytes of a file, from Start.
type Range struct {
	Start  int64 `json:"start"`
	Length int64 `json:"length"`
}

// End is the offset after the last byte of r.
func (r Range) End() int64 { return r.Start + r.Length }

func (*Announce) verb() string { return "ANNOUNCE" }
func (*Stats) verb() string    { return "STATS" }
func (*Want) verb() string     { return "WANT" }
func (*Check) verb() string    { return "CHECK" }
func (*Start) verb() string    { return "START" }
func (*Restart) verb() string  { return "RESTART" }
func (*Suspend) verb() string  { return "SUSPEND" }
func (*End) verb() string      { return "END" }
func (*Offset) verb() string   { return "OFFSET" }
