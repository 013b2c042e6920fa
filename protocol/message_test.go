package protocol

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLaterReleasesAreUnderstood(t *testing.T) {
	if m, err := Decode([]byte(`TELEPORT {"to":"moon"}`)); m != nil || err != nil {
		t.Errorf("an unknown verb gave %v, %v", m, err)
	}
	if m, err := Decode([]byte(`SUSPEND {"transfer":7,"gently":true}`)); err != nil || !reflect.DeepEqual(m, &Suspend{7}) {
		t.Errorf("an unknown field gave %v, %v", m, err)
	}
}

func TestMalformedMessages(t *testing.T) {
	for wire, want := range map[string]Code{
		`START`:                       CodeBadMessage,
		`START {"transfer":1`:         CodeBadMessage,
		`START {"transfer":"1"}`:      CodeBadMessage,
		`START {"transfer":1} {}`:     CodeBadMessage,
		`WANT {"version":"1"}`:        CodeBadMessage,
		`WANT {"version":"1--1"}`:     CodeBadMessage,
		`CHALLENGE {"nonce":"00"}`:    CodeBadMessage,
		`HELLO {"grant":{"name":""}}`: CodeBadName,

		`WANT {"version":"1-9007199254740992"}`:                  CodeBadMessage,
		`CHALLENGE {"nonce":"` + strings.Repeat("zz", 32) + `"}`: CodeBadMessage,
		`ANNOUNCE {"entries":[{"path":"a/\u002e\u002e/b"}]}`:     CodeBadPath,
	} {
		if m, err := Decode([]byte(wire)); m != nil || CodeOf(err) != want {
			t.Errorf("Decode(%s) = %v, %v; want %s", wire, m, err, want)
		}
	}
}

func TestOversizedMessageIsNotSent(t *testing.T) {
	if _, err := Encode(&Error{Message: strings.Repeat("a", MaxMessageBytes)}); CodeOf(err) != CodeTooLarge {
		t.Errorf("got %v", err)
	}
}

func TestAnnouncementKeepsItsSignatureOnTheWire(t *testing.T) {
	paths := rapid.Map(rapid.StringN(1, 12, -1), func(s string) Path { p, _ := ParsePath(s); return p }).
		Filter(func(p Path) bool { return p != "" })
	rapid.Check(t, func(t *rapid.T) {
		sent := announcement(rapid.IntRange(1, 3).Draw(t, "entries"))
		sent.Entries[0].Path = paths.Draw(t, "path")
		sent.Entries[0].Size = rapid.Int64Range(1, MaxFileBytes).Draw(t, "size")
		sent.Sign("camp", agentIdentity)
		wire, _ := Encode(sent)
		got, err := Decode(wire)
		if err != nil || !reflect.DeepEqual(got, sent) {
			t.Fatalf("got %+v, %v", got, err)
		}
		if _, err := got.(*Announce).Proofs(campGrant); err != nil {
			t.Fatal(err)
		}
	})
}

func TestDamagedMessageIsDecodedOrRefusedWithACode(t *testing.T) {
	_, _, welcome := handshake()
	rapid.Check(t, func(t *rapid.T) {
		wire, _ := Encode(rapid.SampledFrom([]Message{welcome, announcement(2)}).Draw(t, "message"))
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			wire[rapid.IntRange(0, len(wire)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		if m, err := Decode(wire); err != nil && (m != nil || CodeOf(err) == "") {
			t.Fatalf("got %v, %v", m, err)
		}
	})
}

func TestCodeIsFoundThroughWrapping(t *testing.T) {
	if got := CodeOf(fmt.Errorf("joining: %w", Errorf(CodeInviteUsed, "used"))); got != CodeInviteUsed {
		t.Errorf("got %q", got)
	}
}
