package protocol

import "crypto/ed25519"

// Terms passes on how a site is to be served.
type Terms struct {
	Site Site `json:"site"`
	// Signed is home's latest statement, if the sender has one.
	Signed SignedTerms `json:"signed,omitzero"`
	// NoPositions is the latest point at which the agent has told a mirror that readers may not have
	// positions. It outweighs Signed unless that is later. It can only withhold, so it is not signed.
	NoPositions Version `json:"no_positions,omitzero"`
	// Grant is that of the epoch of NoPositions.
	Grant Grant `json:"grant,omitzero"`
}

func (*Terms) verb() string { return "TERMS" }

// SignedTerms is home's statement of what a site's agent last told it.
type SignedTerms struct {
	// Serial rises whenever Listed or Positions changes. Through orders the statements of one serial.
	Serial int64 `json:"serial"`
	// Through says that home has heard every change up to this version, or what has replaced it.
	Through   Version   `json:"through"`
	Listed    bool      `json:"listed,omitzero"`
	Positions bool      `json:"positions,omitzero"`
	Signature Signature `json:"signature"`
}

// After reports whether t is later than another statement about its site.
func (t SignedTerms) After(other SignedTerms) bool {
	return t.Serial > other.Serial || t.Serial == other.Serial && t.Through.Compare(other.Through) > 0
}

func (t SignedTerms) statement(site Site) statement {
	return state("terms").text(string(site)).number(t.Serial).
		number(int64(t.Through.Epoch)).number(t.Through.Counter).flags(t.Listed, t.Positions)
}

// Sign returns t with home's signature.
func (t SignedTerms) Sign(site Site, home ed25519.PrivateKey) SignedTerms {
	t.Signature = t.statement(site).sign(home)
	return t
}

// Verify checks that home made t.
func (t SignedTerms) Verify(site Site, home Key) error {
	if !t.statement(site).signedBy(home, t.Signature) {
		return Errorf(CodeBadSignature, "the terms of %s are not signed by this home server", site)
	}
	return nil
}
