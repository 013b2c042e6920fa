package protocol

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"testing"
)

// These values pin revision 1. The signatures and the invite were worked out apart
// from this package, with OpenSSL, from the layouts in docs/protocol.md. If one of
// these tests fails, peers that are already deployed would fail too.
const (
	homeKeyHex   = "8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c"
	agentKeyHex  = "8139770ea87d175f56a35466c34c7ecccb8d8a91b4ee37a25df60f5b8fc9b394"
	grantHex     = "b59d0f426392af9e439227ece35b64bff39befa50c55291e646d782688e99bb9e51b6494dc0f1112c4963f8e8118c7c3d0c1205c7f8038a6276f7b7379cb1908"
	helloHex     = "d37c0a9e71fbf8076655b342e55bb001647ea13feb520b83e47093769c8cd14c5065ca473378c7ab8b18d62fe3ba3ebc0ba3dcfe321144102cc5cefc0665a709"
	welcomeHex   = "92f9aded738e8cb14c97a26465173aa62ff0595ea3b06784e3ee891eb5edf08c12e522d4d740c7f7d50424d71e47d4b195de1130a462c54086bcdc01504b4b0d"
	announceHex  = "f5eb3ff93b7fefa1ae1b66dfb47fcfb1fa98390830fc52ba7ecaa288840cbab1b947db579e39db3ab6cc71192fdca013833c9a2eeefba37790e49666cd80400b"
	trustedHex   = "42b46bdc2af181000c6fdb9652042c9bfe8c6f4255032a495dd127f6407065bf4677cde45811dbf548316699fd809b4b09b5ce88165cfc762ea0ec0a66b3c800"
	mirrorHex    = "36f15a42e317883863c4ba86deda2b7e2020664e0841f71b250b6674b8aedb8b23d6f7b016e1f02641b598ce81baee7782fcfd944f71c38f0a9b89cd33b84e0e"
	sealHex      = "72bcd45f867952f2dc128db45ff25863a2d0ff8986cd3a95eb49001bb5382037a53738beec09587fc48a8f9d03e5aa76afec7a88c552a145d6d241833ed63a0b"
	proofHex     = "ec26c698e8a2f106713dad36fa7c1b734044fdb0c9342b2fbacb2d65d15f14bf3bb1ab5436f80adfd1099449d448354c2dc8e1ce9c800b1b3f64aa87f4ba180e"
	challengeHex = "0303030303030303030303030303030303030303030303030303030303030303"
	answerHex    = "0404040404040404040404040404040404040404040404040404040404040404"
	inviteText   = "fieldcast1-rkeohxlubhyzl7ks3mwtzos5olfgocn7dwkbeg7toseadnapn5oakbifaucqkbifaucqkbifaucqky3bnvyca2duoryhgorpf5ug63lffzsxqylnobwgkorygq2dgk3u7pca"
	grantJSON    = `{"role":"site","name":"camp","key":"` + agentKeyHex + `","epoch":16777258,"signature":"` + grantHex + `"}`

	epoch Epoch = 1<<24 + 42
)

var (
	homeIdentity, agentIdentity, strangerIdentity = identity(1), identity(2), identity(9)

	campGrant  = Grant{Role: RoleSite, Name: "camp", Key: KeyOf(agentIdentity), Epoch: epoch}.Signed(homeIdentity)
	campInvite = Invite{Name: "camp", URLs: []string{"https://home.example:8443"}, Home: KeyOf(homeIdentity), Secret: [16]byte(filled(5))}
)

func filled(b byte) []byte { return bytes.Repeat([]byte{b}, 32) }

func identity(seed byte) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(filled(seed)) }

func handshake() (*Challenge, *Hello, *Welcome) {
	challenge := &Challenge{Revisions: []int{1}, Nonce: Digest(filled(3))}
	hello := &Hello{Revision: 1, Role: RoleSite, Nonce: Digest(filled(4))}
	hello.Sign(challenge, KeyOf(homeIdentity), agentIdentity)
	welcome := &Welcome{Grant: campGrant, Token: "T", HomeURL: "http://h", SiteURL: "http://h/camp/"}
	welcome.Sign(challenge, hello, homeIdentity)
	return challenge, hello, welcome
}

func TestWireFormOfMessages(t *testing.T) {
	challenge, hello, welcome := handshake()
	joining, returning := *hello, *hello
	joining.Secret, returning.Grant = campInvite.Secret[:], &campGrant
	const helloStart = `HELLO {"revision":1,"role":"site","key":"` + agentKeyHex + `","nonce":"` + answerHex + `",`
	announce := &Announce{More: true, Entries: []Entry{
		{Path: "index.html", Version: Version{epoch, 1}, Size: 6, Digest: sha256.Sum256([]byte("hello\n"))},
		{Path: "café/a&b.txt", Version: Version{epoch, 2}, Digest: sha256.Sum256(nil), Private: true},
		{Path: "old.txt", Version: Version{epoch, 3}, Deleted: true},
	}}
	announce.Sign("camp", agentIdentity)
	v := Version{epoch, 1}
	mirror := Mirror{Grant: Grant{Role: RoleMirror, Name: "shelter", Key: campGrant.Key, Epoch: epoch, Trusted: true}.Signed(homeIdentity),
		Serial: 7, URLs: []string{"https://m"}, Sites: []Site{"camp"}}.Signed(agentIdentity)
	const mirrorJSON = `{"grant":{"role":"mirror","name":"shelter","key":"` + agentKeyHex + `","epoch":16777258,"trusted":true,"signature":"` + trustedHex +
		`"},"serial":7,"urls":["https://m"],"sites":["camp"],"signature":"` + mirrorHex + `"}`
	deletion := &Announce{Entries: announce.Entries[2:]}
	deletion.Sign("camp", agentIdentity)
	offer := Offer{Entry: deletion.Entries[0], Proof: Proof{Signature: deletion.Signature}}.Sealed("camp", homeIdentity)
	offer.Exposed = true

	for _, c := range []struct {
		message Message
		wire    string
	}{
		{challenge, `CHALLENGE {"revisions":[1],"nonce":"` + challengeHex + `"}`},
		{&joining, helloStart + `"secret":"BQUFBQUFBQUFBQUFBQUFBQ==","signature":"` + helloHex + `"}`},
		{&returning, helloStart + `"grant":` + grantJSON + `,"signature":"` + helloHex + `"}`},
		{welcome, `WELCOME {"grant":` + grantJSON + `,"token":"T","home_url":"http://h","site_url":"http://h/camp/","signature":"` + welcomeHex + `"}`},
		{&Ping{}, `PING {}`},
		{&Pong{}, `PONG {}`},
		{Errorf(CodeFenced, "no"), `ERROR {"code":"fenced","message":"no"}`},
		{announce, `ANNOUNCE {"entries":[` +
			`{"path":"index.html","version":"16777258-1","size":6,"digest":"5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"},` +
			`{"path":"café/a&b.txt","version":"16777258-2","digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","private":true},` +
			`{"path":"old.txt","version":"16777258-3","deleted":true}],"signature":"` + announceHex + `","more":true}`},
		{&Announce{}, `ANNOUNCE {}`},
		{
			&Stats{Announced: 3, Ceiling: 16, More: true, Resources: []Resource{{Version: v, Accesses: 2.5, Updates: 1, Stored: 4}}, Progress: []Offset{{Transfer: 7, Received: 50}}},
			`STATS {"announced":3,"ceiling":16,"resources":[{"version":"16777258-1","accesses":2.5,"updates":1,"stored":4}],"progress":[{"transfer":7,"received":50}],"more":true}`,
		},
		{&Want{Version: v, Missing: true}, `WANT {"version":"16777258-1","missing":true}`},
		{&Start{Transfer: 7, Versions: []Version{v}}, `START {"transfer":7,"versions":["16777258-1"]}`},
		{&Restart{Transfer: 7, Versions: []Version{v}}, `RESTART {"transfer":7,"versions":["16777258-1"]}`},
		{&End{Transfer: 7, Versions: []Version{v}}, `END {"transfer":7,"versions":["16777258-1"]}`},
		{&Suspend{Transfer: 7}, `SUSPEND {"transfer":7}`},
		{&Mirrors{Mirrors: []Mirror{mirror}}, `MIRRORS {"mirrors":[` + mirrorJSON + `]}`},
		{&Peers{Mirrors: []Mirror{mirror}, Known: map[Name]Version{"office": v}}, `PEERS {"mirrors":[` + mirrorJSON + `],"known":{"office":"16777258-1"}}`},
		{&Summary{Site: "camp", Prefix: 1 << 63, Bits: 4, Items: []Item{{Hash{1}, Hash{2}}}},
			`SUMMARY {"site":"camp","prefix":"9223372036854775808","bits":4,"items":[{"key":"0100000000000000","sum":"0200000000000000"}]}`},
		{&IHave{Site: "camp", Grants: []Grant{campGrant}, Offers: []Offer{offer}}, `IHAVE {"site":"camp","grants":[` + grantJSON + `],"offers":[` +
			`{"path":"old.txt","version":"16777258-3","deleted":true,"exposed":true,"proof":{"signature":"` + proofHex + `"},"seal":"` + sealHex + `"}]}`},
		{&SendMe{Token: "T", Site: "camp", Versions: []Version{v}, Awaited: true}, `SENDME {"token":"T","site":"camp","versions":["16777258-1"],"awaited":true}`},
		{&Relay{Token: "T", Message: &Suspend{Transfer: 7}}, `RELAY {"token":"T","verb":"SUSPEND","body":{"transfer":7}}`},
		{&Owed{Site: "camp", Versions: []Version{v}}, `OWED {"site":"camp","versions":["16777258-1"]}`},
		{&Safe{Site: "camp", Versions: []Version{v}}, `SAFE {"site":"camp","versions":["16777258-1"]}`},
		{&Terms{Site: "camp", NoPositions: v, Grant: campGrant}, `TERMS {"site":"camp","no_positions":"16777258-1","grant":` + grantJSON + `}`},
		{&Dial{}, `DIAL {}`},
		{&Pulses{Pulses: []Pulse{{Site: "camp", Origin: Hash{1}, Serial: 7, Reads: map[Path]int{"a": 2}}}},
			`PULSES {"pulses":[{"site":"camp","origin":"0100000000000000","serial":7,"reads":{"a":2}}]}`},
		{
			&Offset{Transfer: 7, Files: []FileOffset{
				{Version: v, Verdict: VerdictGo, Offset: 4, Lacking: []Range{{4, 2}}},
				{Version: v, Verdict: VerdictHave},
				{Version: v, Verdict: VerdictWait},
				{Version: v, Verdict: VerdictRefused, Error: Errorf(CodeMismatch, "no")},
			}},
			`OFFSET {"transfer":7,"files":[{"version":"16777258-1","verdict":"go","offset":4,"lacking":[{"start":4,"length":2}]},` +
				`{"version":"16777258-1","verdict":"have"},{"version":"16777258-1","verdict":"wait"},` +
				`{"version":"16777258-1","verdict":"refused","error":{"code":"digest-mismatch","message":"no"}}]}`,
		},
	} {
		if got, err := Encode(c.message); err != nil || string(got) != c.wire {
			t.Errorf("Encode: %v\n got %s\nwant %s", err, got, c.wire)
		}
		if got, err := Decode([]byte(c.wire)); err != nil || !reflect.DeepEqual(got, c.message) {
			t.Errorf("Decode(%s) = %+v, %v", c.wire, got, err)
		}
	}
}

func TestWireFormOfAnInvite(t *testing.T) {
	if got := campInvite.String(); got != inviteText {
		t.Errorf("got %s", got)
	}
	if got, err := ParseInvite(inviteText); err != nil || hex.EncodeToString(got.Home[:]) != homeKeyHex {
		t.Errorf("ParseInvite = %+v, %v", got, err)
	}
}

func TestWireFormOfAPieceHeader(t *testing.T) {
	got := PieceHeader{Version{epoch, 1}, Range{300, 65536}, false}.Append(nil)
	if want := "01" + "aa808008" + "01" + "ac02" + "808004"; hex.EncodeToString(got) != want {
		t.Errorf("got %x, want %s", got, want)
	}
}
