package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fieldcast/fieldcast/internal/link"
	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestDryRunListsWhatWouldBePublic(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	writeTree(t, folder, tree{".fieldcast.toml": []byte("\ufeffprivate = ['notes/']\r\nignore = ['*.tmp']\r\n"),
		"notes/a.txt": secretText, "b.tmp": nil, ".env": nil, "maps/c.txt": []byte("map")})
	r := rig.NewAgent(t).Run("publish", folder, "--dry-run")
	if out := r.OK(t); out != "3 B  maps/c.txt" || !strings.Contains(r.Stderr, "as private: 1 file") {
		t.Errorf("%+v", r)
	}
}

func TestAnInviteFromAChatProgram(t *testing.T) {
	t.Parallel()
	home := rig.StartHome(t)
	made := home.Run("invite", "camp")
	invite := made.OK(t)
	public := home.Run("invite", "north", "--role", "neighbor", "--peer-url", "https://example.org")
	if !strings.Contains(made.Stderr, "a private address") || public.Stderr != "" {
		t.Errorf("only a private address is warned of: %q, %q", made.Stderr, public.Stderr)
	}
	join := rig.NewAgent(t).Start("join")
	must(io.WriteString(join.Stdin, "Here it is:\r\n> "+invite[:60]+"\r\n> "+invite[60:]+"\u00a0\r\n"))
	expectOutput(t, join.Result(), 0, "Joined as camp")
}

func TestVersionCompletionAndJSONLogs(t *testing.T) {
	t.Parallel()
	for program, begun := range map[rig.Program]string{rig.HomeServer: "serve --tls-l", rig.NeighborServer: "serve --tls-l", rig.MobileAgent: "publish --dry"} {
		name := string(program)
		expectOutput(t, rig.Run(t, program, "--version"), 0, name+" ")
		expectOutput(t, rig.Run(t, program, "completion", "bash"), 0, "-C "+name)
		offered := rig.StartEnv(t, []string{"COMP_LINE=" + name + " " + begun}, program).Result().OK(t)
		if offered != "--tls-listen" && offered != "--dry-run" {
			t.Errorf("%s %s completes to %q", name, begun, offered)
		}
	}
	home := rig.Start(t, rig.HomeServer, "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--tls-listen", "127.0.0.1:0", "--log-format", "json")
	var event struct{ HTTP string }
	rig.Eventually(t, "a line of JSON", func() bool { return json.NewDecoder(strings.NewReader(home.Stderr())).Decode(&event) == nil })
	if r := rig.Get("http://" + event.HTTP + "/_/health"); r.Status != http.StatusOK || home.Stop() != 0 {
		t.Errorf("%+v: %+v", event, r)
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	home := rig.StartHome(t)
	port := rig.OpenPort(t, rig.NewLink(t, link.Config{}))
	port.Forward(home.TLS)
	agent := rig.Join(t, home.Invite("camp", "--peer-url", "https://"+port.Addr()))
	expectOutput(t, agent.Run("doctor"), 0, "knows this device as camp", "agrees with home's", "None is connected", "It encodes")

	deaf := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer deaf.Close()
	_, deafPort, _ := net.SplitHostPort(deaf.LocalAddr().String())
	awaitConnectedToHome(t, home.StartNeighbor("north").Process)
	awaitConnectedToHome(t, home.StartNeighbor("walled", "--public-ip", "127.0.0.1", "--public-rtc-port", deafPort).Process)
	expectOutput(t, rig.StartEnv(t, []string{"PATH="}, rig.MobileAgent, "doctor", "--state", agent.State).Result(), 0,
		"It reaches north", "Nothing comes back from walled", "apt install ffmpeg")

	portal := httptest.NewTLSServer(http.NotFoundHandler())
	defer portal.Close()
	port.Forward(portal.Listener.Addr().String())
	expectOutput(t, agent.Run("doctor"), 1, "FAULT   Portal", "sign in")
}

func TestTheAgentGoesThroughAProxy(t *testing.T) {
	t.Parallel()
	a, folder := audience{t, rig.StartHome(t)}, t.TempDir()
	var carried atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "home.invalid:443" || r.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		home := must(net.Dial("tcp", a.home.TLS))
		defer home.Close()
		agent, _, _ := http.NewResponseController(w).Hijack()
		defer agent.Close()
		must(io.WriteString(agent, "HTTP/1.1 200 OK\r\n\r\n"))
		go func() { _, _ = io.Copy(agent, home) }()
		n, _ := io.Copy(home, agent)
		carried.Add(n)
	}))
	defer proxy.Close()
	files, state, invite := tree{"a.bin": noise("a", 200_000)}, t.TempDir(), a.home.Invite("camp", "--peer-url", "https://home.invalid")
	writeTree(t, folder, files)
	through := func(user string, args ...string) rig.Result {
		env := []string{"NO_PROXY=", "no_proxy=", "HTTPS_PROXY=http://" + user + "@" + proxy.Listener.Addr().String()}
		return rig.StartEnv(t, env, rig.MobileAgent, append(args, "--state", state)...).Result()
	}
	expectOutput(t, through("u:wrong", "join", invite), 1, "HTTPS_PROXY", "407")
	through("u:p", "publish", folder, "--join", invite, "--once", "--listen", "127.0.0.1:0").OK(t)
	a.expect(files)
	rig.Eventually(t, "the proxy has carried the file", func() bool { return carried.Load() > 200_000 })
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	f := newField(t, "--metrics-listen", "127.0.0.1:0", "--quota", "1MB")
	north := f.home.StartNeighbor("north", "--metrics-listen", "127.0.0.1:0")
	f.write(tree{"a.bin": noise("a", 5000)})
	f.agent.Publish(f.folder)
	f.await(tree{"a.bin": noise("a", 5000)})
	rig.Eventually(t, "the neighbor is connected", func() bool { return north.Metrics()["fieldcast_home_connected"] == 1 })
	figures := f.home.Metrics()
	for name, least := range map[string]float64{`site_online{site="camp"}`: 1, `site_stored_bytes{site="camp"}`: 5000, `site_quota_bytes{site="camp"}`: 1e6,
		"received_bytes_total": 5000, "requests_total": 2, "disk_free_bytes": 1} {
		if figures["fieldcast_"+name] < least {
			t.Errorf("%s is below %g: %v", name, least, figures)
		}
	}
}
