package e2e

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// stage is the site "camp", with a public file, a private one, a link and a feed; and
// those who have no business with it.
type stage struct {
	*field
	t           *testing.T
	north       *rig.Server
	northServer channel.Server
	link, lan   string
	secret      protocol.Entry
	actors      map[string]*rawAgent
	// tokens are those that each has or once had.
	tokens map[string][]string
}

var secretText = []byte("the names of the witnesses")

func newStage(t *testing.T) *stage {
	s, data := &stage{field: newField(t), t: t, tokens: map[string][]string{"anonymous": {"", "guess"}}}, t.TempDir()
	s.north = rig.StartNeighborOn(t, data, "--join", s.home.Invite("north", "--role", "neighbor"))
	s.northServer = channel.Server{URLs: []string{"https://" + s.north.TLS}, Key: must(member.Load(data)).Grant.Key}
	s.actors = map[string]*rawAgent{"another site": rawJoin(t, s.home, "ship"), "a revoked key": rawJoin(t, s.home, "thief"),
		"a fenced device": rawJoin(t, s.home, "camp"), "a neighbor": rawRedeem(t, s.home, "south", protocol.RoleNeighbor),
		"a mirror": rawRedeem(t, s.home, "shelter", protocol.RoleMirror)}
	for role, a := range s.actors {
		if s.tokens[role] = []string{""}; a.conn != nil {
			visit := must(a.dialer.Visit(t.Context(), a.server, a.grant))
			t.Cleanup(func() { visit.Close(nil) })
			go func() { _, _ = visit.Receive() }()
			s.tokens[role] = []string{a.conn.Welcome.Token, visit.Welcome.Token}
		}
	}
	s.home.Run("revoke", "thief").OK(t)
	s.agent = rig.Join(t, s.home.Invite("camp"))
	for role, code := range map[string]protocol.Code{"a revoked key": protocol.CodeRevoked, "a fenced device": protocol.CodeFenced} {
		if got := s.actors[role].dismissal(); got != code {
			t.Fatalf("the session of %s has ended with %q", role, got)
		}
	}
	s.seed(tree{".fieldcast.toml": []byte(privateNotes), "notes/witnesses.txt": secretText})
	s.secret = protocol.Entry{Path: "notes/witnesses.txt", Version: protocol.Version{Epoch: must(member.Load(s.agent.State)).Grant.Epoch, Counter: 1},
		Size: int64(len(secretText)), Digest: sha256.Sum256(secretText)}
	s.write(tree{"public.txt": []byte("public")})
	s.lan = "http://" + rig.FreeAddress(t)
	s.agent.Publish(s.folder, "--lan", s.lan[len("http://"):])
	_, phone, _ := strings.Cut(s.home.Invite("anna", "--role", "camera"), "#")
	s.tokens["a phone"], s.tokens["an upload link"] = []string{phone}, []string{path.Base(s.agent.Run("share", "notes", "--upload").OK(t))}
	s.link = s.agent.Run("share", "notes/witnesses.txt").OK(t)
	s.agent.Start("feed", "gps")
	s.await(tree{"public.txt": []byte("public")})
	rig.Eventually(t, "the neighbor has both rulings", func() bool {
		text, _ := os.ReadFile(filepath.Join(data, "rulings.json"))
		return bytes.Count(text, []byte("signature")) == 2
	})
	return s
}

func TestEveryRouteAndMessageWithEveryRole(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.tryRoutes()
	s.tryMessages()
	s.expect(tree{"public.txt": []byte("public")})
	s.awaitFreshness("public.txt", "current")
	open(t, s.north.URL+"/_/feed/camp/gps")
	if s.expectStatus(http.StatusNotFound, "notes/witnesses.txt", "planted.txt"); !bytes.Equal(rig.Get(s.link).Body, secretText) {
		t.Error("the site's link no longer works")
	}

	// Having the same bytes tells another site nothing either.
	ship := s.actors["another site"]
	ship.connect()
	ship.counter = 100
	start := rawStart(ship.announce("guess.txt", secretText))
	start.Copies = []protocol.Copy{{Version: start.Versions[0], Base: s.secret.Content(), Runs: []protocol.Run{{Range: protocol.Range{Length: s.secret.Size}}}}}
	if f := ship.ask(start, protocol.VerdictGo); f.Offset != 0 {
		t.Errorf("home admits to %d bytes", f.Offset)
	}

	s.home.Kill()
	s.north.Restart()
	for _, role := range []string{"a revoked key", "a fenced device"} {
		a := s.actors[role]
		if _, err := a.dialer.Dial(t.Context(), s.northServer, a.grant); !member.Refused(err) {
			t.Errorf("with home down, the neighbor says to %s: %v", role, err)
		}
	}
}

func (s *stage) tryRoutes() {
	agent := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(s.agent.State, "address")))))
	version := s.secret.Version.String()
	// A site's own token gets past the door of a peer's route, to find nothing of another's.
	for _, c := range []struct {
		method, url  string
		want, asSite int
	}{
		{"GET", s.url("public.txt"), 200, 0}, {"PUT", s.url("public.txt"), 405, 0}, {"DELETE", s.url("public.txt"), 405, 0}, {"POST", s.url(""), 405, 0},
		{"GET", s.url(""), 200, 0}, {"GET", s.url("notes/"), 404, 0}, {"GET", s.url("notes/witnesses.txt"), 404, 0}, {"GET", s.url(".fieldcast.toml"), 404, 0},
		{"GET", s.home.URL + "/", 200, 0}, {"GET", s.home.URL + "/_/health", 200, 0}, {"GET", s.home.URL + "/_/assets/style.css", 200, 0},
		{"GET", s.url("") + "?format=json", 200, 0}, {"GET", s.url("notes/") + "?format=json", 404, 0}, {"GET", s.url("notes/witnesses.txt") + "?thumbnail=", 404, 0},
		{"GET", s.home.URL + "/_/atom/camp", 200, 0}, {"GET", s.home.URL + "/metrics", 404, 0}, {"GET", s.north.URL + "/_/peer/echo", 404, 0},
		{"GET", s.home.URL + "/_/assets/../../catalog.db", 404, 0},
		{"GET", s.home.URL + "/_/s/guess/notes/witnesses.txt", 404, 0}, {"PUT", s.link, 405, 0},
		{"GET", s.home.URL + "/_/peer/control", 426, 0}, {"GET", s.home.URL + protocol.LaneRoute, 403, 0},
		{"POST", s.home.URL + "/_/peer/data/0", 403, 404},
		{"POST", s.home.URL + "/_/peer/preview/" + version, 403, 400},
		{"GET", s.home.URL + "/_/peer/content/" + version, 403, 404},
		{"GET", s.home.URL + "/_/watch/camp/gps", 200, 0}, {"POST", s.home.URL + "/_/feed/camp/gps", 405, 0},
		{"POST", s.home.URL + "/_/whep/camp/other", 409, 0}, {"DELETE", s.home.URL + "/_/whep/camp/gps/north.guess", 404, 0},
		{"GET", s.north.URL + "/_/health", 200, 0}, {"GET", s.north.URL + "/_/watch/camp/gps", 200, 0}, {"POST", s.north.URL + "/_/feed/camp/gps", 405, 0},
		{"POST", s.north.URL + "/_/whep/camp/other", 409, 0}, {"DELETE", s.north.URL + "/_/whep/camp/gps/guess", 404, 0},
		{"GET", s.north.URL + "/camp/public.txt", 404, 0}, {"POST", s.north.URL + "/_/peer/data/1", 404, 0},
		{"GET", agent + "/api/status", 401, 0}, {"GET", agent + "/api/attach", 401, 0}, {"POST", agent + "/api/share", 401, 0},
		{"GET", s.home.URL + "/_/camera/anna", 200, 0}, {"POST", s.home.URL + "/_/whip/camp", 403, 0}, {"DELETE", s.home.URL + "/_/whip/camp/north.guess", 403, 0},
		{"POST", s.north.URL + "/_/whip/anna", 404, 0},
		{"GET", s.lan + "/camp/", 200, 0}, {"GET", s.lan + "/camp/public.txt", 200, 0}, {"PUT", s.lan + "/camp/planted.txt", 405, 0},
		{"GET", s.lan + "/camp/notes/", 404, 0}, {"GET", s.lan + "/camp/notes/witnesses.txt", 404, 0}, {"GET", s.lan + "/_/watch/camp/gps", 200, 0},
		{"POST", s.lan + "/_/whep/camp/other", 409, 0}, {"POST", s.lan + "/_/feed/camp/gps", 405, 0}, {"GET", s.lan + "/api/status", 404, 0},
		{"POST", s.lan + "/whip/gps", 404, 0}, {"PUT", s.lan + "/_/add/guess/planted.txt", 404, 0},
		{"GET", s.lan + "/_/add/" + s.tokens["an upload link"][0] + "/", 200, 0}, {"GET", s.lan + "/_/add/" + s.tokens["an upload link"][0] + "/witnesses.txt", 405, 0},
		{"POST", agent + "/api/record", 401, 0}, {"POST", agent + "/api/remove", 401, 0},
		{"GET", agent + "/api/qr", 401, 0}, {"POST", agent + "/api/pause", 401, 0}, {"POST", agent + "/api/urgent", 401, 0},
		{"POST", agent + "/api/confirm-deletions", 401, 0}, {"PUT", agent + "/api/files/planted.txt", 401, 0},
		{"POST", agent + "/whip/gps", 401, 0}, {"DELETE", agent + "/whip/gps/guess", 401, 0}, {"POST", agent + "/feed/gps", 401, 0},
	} {
		for role, tokens := range s.tokens {
			var got []int
			for _, token := range tokens {
				request := must(http.NewRequest(c.method, c.url, strings.NewReader("v=0")))
				// To the agent they come as a web page does.
				request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/sdp"}, "Origin": {"https://other.example"}}
				response := must(http.DefaultClient.Do(request))
				if body := must(io.ReadAll(response.Body)); response.Body.Close() != nil || bytes.Contains(body, []byte("witnesses")) {
					s.t.Errorf("%s %s tells %s: %s", c.method, c.url, role, body)
				}
				got = append(got, response.StatusCode)
			}
			if slices.ContainsFunc(got, func(status int) bool { return status != c.want && (role != "another site" || status != c.asSite) }) {
				s.t.Errorf("%s %s answers %s with %v, want %d", c.method, c.url, role, got, c.want)
			}
		}
	}
	for name, header := range map[string][]string{"another host name": {"Host", "rebound.example:7070"}, "a proxy": {"X-Forwarded-For", "203.0.113.7"},
		"another page": {"Sec-Fetch-Site", "cross-site"}} {
		request := must(http.NewRequest(http.MethodGet, agent+"/api/status", nil))
		request.Header.Set(header[0], header[1])
		request.Host = request.Header.Get("Host")
		if response := must(http.DefaultClient.Do(request)); response.Body.Close() != nil || response.StatusCode != http.StatusUnauthorized {
			s.t.Errorf("the agent answers %s with %d", name, response.StatusCode)
		}
	}
}

// everyMessage returns one of each verb in the protocol's source, aimed at the site where it can be.
func (s *stage) everyMessage(a *rawAgent) (all []protocol.Message) {
	versions := []protocol.Version{s.secret.Version}
	planted := &protocol.Announce{Entries: []protocol.Entry{{Path: "planted.txt", Version: protocol.Version{Epoch: a.grant.Epoch, Counter: 1}, Digest: sha256.Sum256(nil)}}}
	planted.Sign("camp", a.dialer.Identity)
	aimed := []protocol.Message{planted, &protocol.Start{Versions: versions}, &protocol.Restart{Versions: versions}, &protocol.End{Versions: versions},
		&protocol.Hide{Paths: map[protocol.Path]protocol.Version{"public.txt": {Epoch: protocol.MaxNumber}}},
		&protocol.Links{Serial: 9, Links: []protocol.Link{{Digest: sha256.Sum256([]byte(strings.Split(s.link, "/")[5])), All: true}}},
		&protocol.List{Kept: true}, &protocol.Rules{Text: []byte("#")}, &protocol.Live{Site: "camp", Epoch: protocol.MaxNumber},
		&protocol.Rulings{Rulings: []protocol.Ruling{protocol.Ruling{Role: "site", Name: "camp", Epoch: protocol.MaxNumber, Down: true}.Signed(a.dialer.Identity)}},
		&protocol.Lines{Site: "camp", Source: "x", Lines: []string{"forged"}}, &protocol.Audience{Site: "camp"}, &protocol.Recall{Site: "camp"},
		&protocol.Signal{Action: protocol.ActionOffer, Site: "camp", Name: "gps"}, &protocol.Signal{Action: protocol.ActionOffer, Site: "camp", Name: "gps", Camera: protocol.MaxNumber},
		&protocol.Check{}, &protocol.Welcome{Grant: a.grant}, &protocol.Summary{Site: "camp"}, &protocol.SendMe{Token: "errand", Site: "camp", Versions: versions},
		&protocol.Owed{Site: "camp", Versions: versions}, &protocol.Safe{Site: "camp", Versions: versions}, &protocol.Terms{Site: "camp"},
		&protocol.IHave{Site: "camp", Offers: []protocol.Offer{{Entry: planted.Entries[0]}}}}
	for _, file := range must(filepath.Glob("../../protocol/*.go")) {
		for _, verb := range regexp.MustCompile(`verb\(\) string +{ return "(\w+)"`).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			m := must(protocol.Decode([]byte(verb[1] + " {}")))
			if i := slices.IndexFunc(aimed, func(other protocol.Message) bool { return reflect.TypeOf(other) == reflect.TypeOf(m) }); i >= 0 {
				m = aimed[i]
			}
			// The channel itself deals with these, and CHALLENGE is the test's own last word.
			if !slices.Contains([]string{"PING", "PONG", "ERROR", "CHALLENGE"}, verb[1]) {
				all = append(all, m)
			}
		}
	}
	return all
}

func (s *stage) tryMessages() {
	s.actors["anonymous"] = &rawAgent{dialer: s.actors["a neighbor"].dialer, server: s.actors["a neighbor"].server,
		grant: protocol.Grant{Role: protocol.RoleSite, Name: "camp", Key: s.actors["a neighbor"].grant.Key, Epoch: protocol.MaxNumber}.Signed(s.actors["a neighbor"].dialer.Identity)}
	for _, c := range []struct {
		role, door string
		// refusal is of the session. Otherwise all is forbidden but the verbs that are heard.
		refusal protocol.Code
		heard   string
	}{
		{"anonymous", "home", protocol.CodeBadSignature, ""}, {"anonymous", "visit", protocol.CodeBadSignature, ""}, {"anonymous", "north", protocol.CodeBadSignature, ""},
		{"a revoked key", "home", protocol.CodeRevoked, ""}, {"a revoked key", "visit", protocol.CodeRevoked, ""}, {"a revoked key", "north", protocol.CodeRevoked, ""},
		{"a fenced device", "home", protocol.CodeFenced, ""}, {"a fenced device", "visit", protocol.CodeFenced, ""}, {"a fenced device", "north", protocol.CodeFenced, ""},
		{"another site", "home", "", "ANNOUNCE START RESTART SUSPEND END HIDE LINKS RULES LIST CONDITION LOST"},
		{"another site", "visit", "", "LIST"},
		{"another site", "north", "", "LIVE LINES PROBE SIGNAL"},
		{"a neighbor", "home", "", "LIVE LOAD LINES ANSWER RULINGS"},
		{"a neighbor", "visit", "", "LIVE LOAD LINES ANSWER RULINGS"},
		{"a neighbor", "north", "", "AUDIENCE RECALL SIGNAL"},
		{"a mirror", "home", "", "PEERS RULINGS SUMMARY IHAVE SENDME RELAY PULSES TERMS OWED SAFE"},
		{"a mirror", "north", protocol.CodeForbidden, ""},
	} {
		a := s.actors[c.role]
		dial, server := a.dialer.Dial, a.server
		switch c.door {
		case "visit":
			dial = a.dialer.Visit
		case "north":
			server = s.northServer
		}
		for _, m := range s.everyMessage(a) {
			ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
			conn, err := dial(ctx, server, a.grant)
			if c.refusal != "" || err != nil {
				if cancel(); protocol.CodeOf(err) != c.refusal || c.refusal == "" {
					s.t.Errorf("%s at %s: %v", c.role, c.door, err)
				}
				break
			}
			verb, _, _ := strings.Cut(string(must(protocol.Encode(m))), " ")
			if c.role == "a neighbor" && c.door != "north" {
				_ = conn.Send(&protocol.Present{URLs: s.northServer.URLs})
			} else if c.role == "a mirror" {
				_ = conn.Send(a.word())
			}
			end := s.say(conn, m)
			forbidden := protocol.CodeOf(end) == protocol.CodeForbidden && strings.Contains(end.Error(), fmt.Sprintf("%T", m))
			if cancel(); protocol.CodeOf(end) == "" || forbidden == slices.Contains(strings.Fields(c.heard), verb) {
				s.t.Errorf("%s from %s at %s: %v", verb, c.role, c.door, end)
			}
		}
	}
}

// say sends a message and then one that nobody may send, and returns how the session ends.
func (s *stage) say(conn *channel.Conn, m protocol.Message) error {
	defer conn.Close(nil)
	_, _ = conn.Send(m), conn.Send(&protocol.Challenge{})
	for {
		answer, err := conn.Receive()
		if err != nil {
			return err
		}
		if text := string(must(protocol.Encode(answer))); strings.Contains(text, "witnesses") || strings.Contains(text, s.secret.Digest.String()) || strings.Contains(text, `"have"`) {
			s.t.Errorf("%T was answered with %s", m, text)
		}
	}
}
