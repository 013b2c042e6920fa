package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// These fixtures are never made again: a failure here means that users' data or peers would fail.

// openFixture unpacks one into dir, and starts its home.
func openFixture(t *testing.T, name string) (f *field, dir string) {
	archive := must(zip.OpenReader(filepath.Join("testdata", name)))
	defer archive.Close()
	dir = t.TempDir()
	must(0, os.CopyFS(dir, archive))
	f = &field{audience: audience{t, rig.StartHomeOn(t, dir+"/home")}, agent: rig.NewAgent(t), folder: dir + "/folder"}
	f.agent.State = dir + "/state"
	for _, joined := range []string{dir + "/state/membership.json", dir + "/neighbor/membership.json"} {
		must(0, os.WriteFile(joined, bytes.ReplaceAll(must(os.ReadFile(joined)), []byte("127.0.0.1:18443"), []byte(f.home.TLS)), 0o600))
	}
	return f, dir
}

func TestWhatWasPrivateBeforeAnUpgradeIsHeldAfterIt(t *testing.T) {
	t.Parallel()
	f, _ := openFixture(t, "format-2.zip")
	f.rename(".fieldcast.toml", ".put-aside")
	expectOutput(t, f.agent.Once(f.folder), 1, "is gone, and the site has private files", "private = []")
	f.rename(".put-aside", ".fieldcast.toml")
	f.rename("notes/a.txt", "b.txt")
	expectOutput(t, f.agent.Once(f.folder), 3, "b.txt", "notes/a.txt")
	f.expectStatus(http.StatusNotFound, "b.txt")
}

func TestDirectoriesOfEveryFormatOpenWhole(t *testing.T) {
	for _, name := range []string{"format-1.zip", "format-2.zip"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, dir := openFixture(t, name)
			files := readTree(t, f.folder)
			f.expect(tree{"index.html": []byte("second\n"), "log.csv": files["log.csv"]})
			f.expectStatus(http.StatusNotFound, "gone.txt", "notes/a.txt")
			f.expectStatus(http.StatusServiceUnavailable, "pending.txt")
			if _, link, made := strings.Cut(strings.TrimSpace(string(must(os.ReadFile(dir+"/link.txt")))), ":18080"); made {
				if string(rig.Get(f.home.URL+link).Body) != "secret\n" || !f.members()[1].Revoked {
					t.Error("a link or a revocation is lost")
				}
			}
			f.home.Run("check").OK(t)
			awaitConnectedToHome(t, rig.StartNeighborOn(t, dir+"/neighbor").Process)
			publisher := f.agent.Publish(f.folder)
			f.await(tree{"pending.txt": files["pending.txt"]})
			if f.awaitPending(0); len(publisher.Events("start")) != 1 {
				t.Errorf("only one file was still to send:\n%s", publisher.Stderr())
			}
			fetched := t.TempDir()
			f.agent.Run("fetch", fetched).OK(t)
			expectTree(t, fetched, files)
		})
	}
}

// The handshake depends on fresh nonces, and has fixed vectors in package protocol.
func TestRecordedConversationStillWorks(t *testing.T) {
	t.Parallel()
	// TestRecordAConversation in internal/sim wrote this; its catalog.db and FORMAT were then zipped.
	const recorded = "testdata/conversation-1"
	archive, data := must(zip.OpenReader(recorded+"/home.zip")), t.TempDir()
	defer archive.Close()
	must(0, os.CopyFS(data, archive))
	home, m := rig.StartHomeOn(t, data), must(member.Load(recorded))
	a := &rawAgent{t: t, dialer: m.Dialer(network.OS{}, rand.Reader), server: channel.Server{URLs: []string{"https://" + home.TLS}, Key: m.Home.Key}, grant: m.Grant}
	a.connect()
	var requests sync.WaitGroup
	defer requests.Wait()
	for line := range strings.Lines(string(must(os.ReadFile(recorded + "/said.txt")))) {
		arrow, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if words := strings.Fields(text); arrow == "POST" {
			body := bytes.NewReader(must(base64.StdEncoding.DecodeString(words[2])))
			requests.Go(func() { // One may have overtaken its START.
				status := post(home.URL+words[0], body, "Authorization", "Bearer "+a.conn.Welcome.Token, "Content-Encoding", strings.TrimPrefix(words[1], "identity"))
				if status != http.StatusNoContent {
					t.Errorf("%.60s is answered with %d", line, status)
				}
			})
			continue
		}
		said := must(protocol.Decode([]byte(text)))
		if said == nil || string(must(protocol.Encode(said))) != text {
			t.Fatalf("%s is no longer understood in full", text)
		}
		switch said := said.(type) {
		case *protocol.Hello:
		case *protocol.Offset:
			if got := rawExpect(a, func(o *protocol.Offset) bool { return o.Transfer == said.Transfer }); !reflect.DeepEqual(got.Files, said.Files) {
				t.Fatalf("home says %s, and once said %s", must(protocol.Encode(got)), text)
			}
		default:
			if arrow == "→" {
				a.send(said)
			}
		}
	}
	readers := audience{t, home}
	readers.await(tree{"地図/a b.txt": []byte("map"), "log.csv": fmt.Append(nil, strings.Repeat("a row of readings\n", 5000), "the last\n")})
	readers.awaitGone("index.html", "gone.txt", "notes/moved.html")
}
