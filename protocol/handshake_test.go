package protocol

import "testing"

func TestGrantCoversEveryField(t *testing.T) {
	if err := campGrant.Verify(KeyOf(homeIdentity)); err != nil {
		t.Fatal(err)
	}
	for what, tamper := range map[string]func(*Grant){
		"role":      func(g *Grant) { g.Role = RoleNeighbor },
		"name":      func(g *Grant) { g.Name = "other" },
		"boundary":  func(g *Grant) { g.Role, g.Name = "sitec", "amp" },
		"key":       func(g *Grant) { g.Key = KeyOf(strangerIdentity) },
		"epoch":     func(g *Grant) { g.Epoch++ },
		"signature": func(g *Grant) { g.Signature[0] ^= 1 },
		"issuer":    func(g *Grant) { *g = g.Signed(agentIdentity) },
	} {
		grant := campGrant
		tamper(&grant)
		if err := grant.Verify(KeyOf(homeIdentity)); CodeOf(err) != CodeBadSignature {
			t.Errorf("another %s: %v", what, err)
		}
	}
}

func TestHandshakeIsGoodForOneConversation(t *testing.T) {
	for what, tamper := range map[string]func(*Challenge, *Hello, *Key){
		"":             func(*Challenge, *Hello, *Key) {},
		"server nonce": func(c *Challenge, _ *Hello, _ *Key) { c.Nonce[0]++ },
		"client nonce": func(_ *Challenge, h *Hello, _ *Key) { h.Nonce[0]++ },
		"revision":     func(_ *Challenge, h *Hello, _ *Key) { h.Revision++ },
		"client":       func(_ *Challenge, h *Hello, _ *Key) { h.Key = KeyOf(strangerIdentity) },
		"server":       func(_ *Challenge, _ *Hello, k *Key) { *k = KeyOf(strangerIdentity) },
	} {
		challenge, hello, welcome := handshake()
		server, want := KeyOf(homeIdentity), CodeBadSignature
		if tamper(challenge, hello, &server); what == "" {
			want = ""
		}
		if h, w := hello.Verify(challenge, server), welcome.Verify(challenge, hello, server); CodeOf(h) != want || CodeOf(w) != want {
			t.Errorf("changing %q: HELLO gave %v and WELCOME %v", what, h, w)
		}
	}
}

func TestWelcomeCannotStandInForHello(t *testing.T) {
	challenge, hello, welcome := handshake()
	hello.Key = KeyOf(homeIdentity)
	welcome.Sign(challenge, hello, homeIdentity)
	hello.Signature = welcome.Signature
	if hello.Verify(challenge, KeyOf(homeIdentity)) == nil {
		t.Error("home's own signature passed as a client's")
	}
}
