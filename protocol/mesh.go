package protocol

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// Peers passes on what is known of the mirrors. It is each side's first message on a link
// of the mesh, and then has the sender's own word, if it is a mirror, and Known.
type Peers struct {
	Mirrors []Mirror         `json:"mirrors,omitempty"`
	Known   map[Name]Version `json:"known,omitempty"`
}

// Summary is a step in comparing the items whose keys begin with the Bits highest bits of
// Prefix. The items are a site's paths or, without Site, the sites.
type Summary struct {
	Site   Site   `json:"site,omitempty"`
	Prefix uint64 `json:"prefix,string,omitzero"`
	Bits   int    `json:"bits,omitzero"`
	// Sums are those of the 16 equal parts of the range. Without them or Wanted, Items lists all in it.
	Sums  []Hash `json:"sums,omitempty"`
	Items []Item `json:"items,omitempty"`
	// Wanted answers Items with the keys that the sender lacks, or has with another sum.
	Wanted []Hash `json:"wanted,omitempty"`
	// Turn stands alone, and ends the sender's turn in a link's first comparison. That is over
	// after a turn with no steps.
	Turn bool `json:"turn,omitzero"`
}

// Hash is 64 bits. On the wire it is hexadecimal.
type Hash [8]byte

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error { return unhex(h[:], text) }

// Item stands for a path or a site, and how that stands.
type Item struct {
	Key Hash `json:"key"`
	Sum Hash `json:"sum"`
}

// IHave offers up to MaxEntries versions of a site.
type IHave struct {
	Site Site `json:"site"`
	// Grants are those of the offers' epochs.
	Grants []Grant `json:"grants"`
	Offers []Offer `json:"offers"`
	// Withdrawals are up to MaxEntries too.
	Withdrawals []Withdrawal `json:"withdrawals,omitempty"`
	// Listed is the latest Announce's. It is not signed, so servers go by Terms.
	Listed bool `json:"listed,omitzero"`
	// Handover says that a mirror which is not trusted offers home what it owes, private files too.
	Handover bool `json:"handover,omitzero"`
}

// Offer is an entry, with all that proves it.
type Offer struct {
	Entry
	Proof Proof `json:"proof"`
	// Seal is home's word that it has taken the entry. Only with that does one
	// hold once its epoch is fenced or revoked.
	Seal Signature `json:"seal,omitzero"`
	// Held says that the sender would give its bytes.
	Held bool `json:"held,omitzero"`
}

func (e Entry) sealed(site Site) statement { return state("seal").text(string(site)).raw(e.leaf()) }

// Sealed returns o with home's seal.
func (o Offer) Sealed(site Site, home ed25519.PrivateKey) Offer {
	o.Seal = o.sealed(site).sign(home)
	return o
}

// Verify checks an offer against the grants of m, which the caller verifies.
func (m *IHave) Verify(o Offer, home Key) error {
	grant, granted := m.grantOf(o.Version.Epoch)
	if !granted || o.Seal != (Signature{}) && !o.sealed(m.Site).signedBy(home, o.Seal) {
		return Errorf(CodeBadSignature, "version %s of %s has no grant, or a false seal", o.Version, o.Path)
	}
	return o.Proof.Verify(o.Entry, grant)
}

func (m *IHave) grantOf(epoch Epoch) (Grant, bool) {
	i := slices.IndexFunc(m.Grants, func(g Grant) bool { return g.Epoch == epoch && g.Site() == m.Site })
	if i < 0 {
		return Grant{}, false
	}
	return m.Grants[i], true
}

// Owed asks home which of up to MaxEntries versions it no longer needs from this mirror.
type Owed struct {
	Site     Site      `json:"site"`
	Versions []Version `json:"versions"`
}

// Safe answers Owed with those versions that home has stored, or will never take.
type Safe Owed

// SendMe asks for up to MaxEntries versions that were offered. Its Token names the errand,
// and authorises data requests. Without versions, it ends the errand.
type SendMe struct {
	Token    string    `json:"token"`
	Site     Site      `json:"site"`
	Versions []Version `json:"versions,omitempty"`
	// Awaited says that a reader is waiting for them.
	Awaited bool `json:"awaited,omitzero"`
}

// Relay carries a message of an errand's transfers, as an agent and its home would say it.
type Relay struct {
	Token   string
	Message Message
}

type relayed struct {
	Token string          `json:"token"`
	Verb  string          `json:"verb"`
	Body  json.RawMessage `json:"body"`
}

// MarshalJSON implements json.Marshaler.
func (r Relay) MarshalJSON() (_ []byte, err error) {
	wire := relayed{Token: r.Token}
	if r.Message != nil {
		wire.Verb = r.Message.verb()
		if wire.Body, err = json.Marshal(r.Message); err != nil {
			return nil, err
		}
	}
	return json.Marshal(wire)
}

// UnmarshalJSON implements json.Unmarshaler. It leaves Message nil for a verb of a later release.
func (r *Relay) UnmarshalJSON(data []byte) error {
	var wire relayed
	err := json.Unmarshal(data, &wire)
	if r.Token = wire.Token; err == nil && wire.Verb != r.verb() {
		r.Message, err = decode(wire.Verb, wire.Body)
	}
	return err
}

// Dial asks the side that dialled to open a lane.
type Dial struct{}

// Pulses are passed on through the mesh, each once.
type Pulses struct {
	Pulses []Pulse `json:"pulses"`
}

// Pulse is what one server has lately seen of a site. It is not signed.
type Pulse struct {
	Site Site `json:"site"`
	// Origin is the start of that server's key, and Serial rises with each pulse that it starts.
	Origin Hash  `json:"origin"`
	Serial int64 `json:"serial"`
	// Online says that the site's agent is connected there, Confirmed that it has told
	// all, and Pull that it sends only on demand.
	Online    bool `json:"online,omitzero"`
	Confirmed bool `json:"confirmed,omitzero"`
	Pull      bool `json:"pull,omitzero"`
	// Outdated is the list of the agent's last Announce. While that is not empty, MostlyConfirmed stands
	// in for Confirmed, so that a server which does not know these fields calls nothing current.
	Outdated        []Path `json:"outdated,omitempty"`
	MostlyConfirmed bool   `json:"mostly_confirmed,omitzero"`
	// Waits are those of the agent's budget.
	Waits Waits `json:"waits,omitzero"`
	// Reads counts those of up to MaxEntries public paths, since the last pulse. A pulse with
	// them says nothing of the agent.
	Reads map[Path]int `json:"reads,omitempty"`
}

func (*Peers) verb() string   { return "PEERS" }
func (*Summary) verb() string { return "SUMMARY" }
func (*IHave) verb() string   { return "IHAVE" }
func (*SendMe) verb() string  { return "SENDME" }
func (*Relay) verb() string   { return "RELAY" }
func (*Owed) verb() string    { return "OWED" }
func (*Safe) verb() string    { return "SAFE" }
func (*Dial) verb() string    { return "DIAL" }
func (*Pulses) verb() string  { return "PULSES" }
