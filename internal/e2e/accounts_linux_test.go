package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// otherUID is an account that owns nothing here.
const otherUID = 54321

// curlAs runs curl under a user ID, and returns the body of the answer, followed by its status.
func curlAs(t *testing.T, uid uint32, args ...string) string {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can run a program as another account")
	}
	options := []string{"--disable", "--silent", "--noproxy", "*", "--max-time", "60", "--write-out", "%{http_code}"}
	curl := exec.CommandContext(t.Context(), rig.Need(t, "curl"), append(options, args...)...)
	curl.Dir = "/"
	curl.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	out, err := curl.Output()
	if err != nil {
		t.Fatalf("curl %s: %v", args, err)
	}
	return string(out)
}

func consoleToken(f *field) string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(f.agent.State, "token")))))
}

func TestAnotherAccountNeedsTheToken(t *testing.T) {
	t.Parallel()
	f := newField(t)
	publisher := f.agent.Publish(f.folder)
	for _, route := range []string{"PUT /api/files/x", "GET /api/status", "GET /api/qr", "GET /api/links", "POST /api/share", "POST /api/record", "POST /api/pause",
		"POST /api/urgent", "POST /api/confirm-deletions", "POST /whip/gate", "DELETE /whip/gate/x", "POST /feed/gps"} {
		method, path, _ := strings.Cut(route, " ")
		answer := curlAs(t, otherUID, "-X", method, "-d", "{}", publisher.URL+path)
		if !strings.HasSuffix(answer, "401") || !strings.Contains(answer, "another account") || !strings.Contains(answer, "#token=") {
			t.Errorf("%s answers another account: %.200s", route, answer)
		}
	}
	expectTree(t, f.folder, tree{})

	curlAs(t, otherUID, "-XPUT", "-dx", "--oauth2-bearer", consoleToken(f), publisher.URL+"/api/files/invited")
	curlAs(t, 0, "-XPUT", "-dx", publisher.URL+"/api/files/own")
	expectTree(t, f.folder, tree{"invited": []byte("x"), "own": []byte("x")})
	rig.Eventually(t, "publish prints no token", func() bool { return strings.Contains(publisher.Stdout(), publisher.URL+"/\n") })
}

func TestAnAgentThatRunsAsTheSystemAdmitsWhoeverJoined(t *testing.T) {
	t.Parallel()
	f := newField(t)
	status := f.agent.Publish(f.folder).URL + "/api/status"
	if answer := curlAs(t, otherUID, status); !strings.HasSuffix(answer, "401") {
		t.Errorf("a stranger gets %.200s", answer)
	}
	if err := os.Chown(filepath.Join(f.agent.State, "FORMAT"), otherUID, otherUID); err != nil {
		t.Fatal(err)
	}
	if answer := curlAs(t, otherUID, status); !strings.HasSuffix(answer, "200") {
		t.Errorf("the owner of the state gets %.200s", answer)
	}
}

// Root runs the port forwarders through which any account can call.
func TestRootNeedsTheTokenOfAUsersAgent(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can run a program as another account")
	}
	f := newField(t)
	// No other account can reach what lies in t.TempDir.
	dir := must(os.MkdirTemp("", "fieldcast-user-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	const prepare = `cp "$1" "$0/agent"; cp -R "$2" "$0/state"; mkdir "$0/folder"; chown -R "$3" "$0"`
	user := fmt.Sprint(otherUID)
	rig.StartBinary(t, nil, "sh", "-ec", prepare, dir, rig.Binary(t, rig.MobileAgent), f.agent.State, user).Result().OK(t)
	publisher := rig.StartBinary(t, nil, rig.Need(t, "setpriv"), "--reuid", user, "--regid", user, "--clear-groups", "--pdeathsig", "keep",
		dir+"/agent", "publish", dir+"/folder", "--state", dir+"/state", "--listen", "127.0.0.1:0")
	status := "http://" + must(publisher.Listening())["http"] + "/api/status"
	for uid, want := range map[uint32]string{otherUID: "200", otherUID + 1: "401", 0: "401"} {
		if answer := curlAs(t, uid, status); !strings.HasSuffix(answer, want) {
			t.Errorf("user %d gets %.200s; want %s", uid, answer, want)
		}
	}
}

func TestTheTokenIsNeededAndPrintedWhereAccountsCannotBeTold(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("this needs Linux's namespaces")
	}
	f := newField(t)
	publisher := rig.StartBinary(t, nil, "unshare", "--map-root-user", "--mount", "sh", "-ec", `mount -t tmpfs none /proc; exec "$0" "$@"`,
		rig.Binary(t, rig.MobileAgent), "publish", f.folder, "--state", f.agent.State, "--listen", "127.0.0.1:0")
	console := "http://" + must(publisher.Listening())["http"]
	if r := rig.Get(console + "/api/status"); r.Status != http.StatusUnauthorized || !strings.Contains(string(r.Body), "cannot tell which account") {
		t.Fatalf("without the token: %d %.200s", r.Status, r.Body)
	}
	rig.Eventually(t, "publish prints the token", func() bool { return strings.Contains(publisher.Stdout(), console+"/#token="+consoleToken(f)) })
	if policy := rig.Get(console).Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the page, which needs no token, can be framed: %s", policy)
	}
}

func TestRequireTokenAsksTheOwnerToo(t *testing.T) {
	t.Parallel()
	f := newField(t)
	publisher := f.agent.Publish(f.folder, "--require-token")
	if r := rig.Get(publisher.URL + "/api/status"); r.Status != http.StatusUnauthorized {
		t.Errorf("without the token: %d", r.Status)
	}
	rig.Eventually(t, "publish prints the token", func() bool { return strings.Contains(publisher.Stdout(), "/#token="+consoleToken(f)) })
	if !f.agent.Status().Running {
		t.Error("status does not reach the agent")
	}
}

func TestCommandsSendTheTokenOnlyToTheAgent(t *testing.T) {
	t.Parallel()
	f := newField(t)
	publisher := f.agent.Publish(f.folder)
	// What has the recorded port even passes each request on to the real agent.
	relay := httputil.NewSingleHostReverseProxy(must(url.Parse(publisher.URL)))
	var leaked atomic.Bool
	squatter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.URL, r.Header), consoleToken(f)) {
			leaked.Store(true)
		}
		relay.ServeHTTP(w, r)
	}))
	defer squatter.Close()
	writeTree(t, f.agent.State, tree{"address": []byte(squatter.URL)})
	expectOutput(t, f.agent.Run("status"), 1, "another program")
	if leaked.Load() {
		t.Error("the token went to another program")
	}
}

func TestOtherAccountsCanReadNothingInTheStateDirectory(t *testing.T) {
	t.Parallel()
	f := newField(t)
	// A directory that its user has made is usually open to all.
	if err := os.Chmod(f.agent.State, 0o755); err != nil {
		t.Fatal(err)
	}
	f.seed(tree{".fieldcast.toml": []byte("pictures = 'private'"), "well.jpg": fromAPhone("well")})
	f.agent.Run("share", "well.jpg").OK(t)
	f.agent.Publish(f.folder)
	for _, entry := range must(os.ReadDir(f.agent.State)) {
		if info, err := entry.Info(); err == nil && info.Mode()&fs.ModePerm&0o077 != 0 {
			t.Errorf("%s has the mode %s", entry.Name(), info.Mode())
		}
	}
}
