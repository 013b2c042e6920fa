package e2e

import (
	"bytes"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

func lastLine(r rig.Result) string {
	text := strings.TrimSpace(r.Stderr)
	return text[strings.LastIndex(text, "\n")+1:]
}

// expectRefusal checks for an exit code and one line, which names a cause and a next step.
func expectRefusal(t *testing.T, r rig.Result, code int, cause, nextStep string) {
	t.Helper()
	if r.Code != code || r.Stdout != "" || strings.Count(r.Stderr, "\n") != 1 ||
		!strings.Contains(r.Stderr, cause) || !strings.Contains(r.Stderr, nextStep) {
		t.Errorf("got %+v; want exit code %d and one line with %q and %q", r, code, cause, nextStep)
	}
}

func readTree(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path], err = fs.ReadFile(os.DirFS(dir), path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestBadInvites(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"index.html": []byte("still here")}
	f.seed(files)
	expired, expiry := f.home.Invite("camp", "--expires", "1ms"), time.Now().Add(time.Millisecond)
	good, used := f.home.Invite("ship"), f.home.Invite("used")
	first := rig.Join(t, used)
	guessed, otherHome := must(protocol.ParseInvite(good)), must(protocol.ParseInvite(good))
	guessed.Secret[0]++
	otherHome.Home = protocol.Key{1}
	time.Sleep(time.Until(expiry))

	agent := rig.NewAgent(t)
	for _, c := range []struct{ invite, cause, nextStep string }{
		{"hello", "not an invite", "home-server invite"},
		{good[:len(good)-9], "cut short", "copy the whole line"},
		{guessed.String(), "did not issue", "a new one"},
		{used, "already used", "a new one"},
		{expired, "expired", "a new one"},
		{f.home.Invite("near", "--role", "neighbor"), "for a neighbor", "--role site"},
	} {
		expectRefusal(t, agent.Run("join", c.invite), 1, c.cause, c.nextStep)
	}
	expectRefusal(t, agent.Run("join", otherHome.String()), 1, "certificate", "set up anew")
	expectRefusal(t, f.agent.Run("join", good), 1, "has joined as camp", "another directory")
	if r := agent.Once(f.folder, "--join", used); r.Code != 1 || !strings.Contains(lastLine(r), "already used") {
		t.Errorf("publish --join with a used invite: %+v", r)
	}

	// Nothing was damaged: not the directories, the good invite or the site.
	agent.Run("join", good).OK(t)
	first.Run("join", used).OK(t)
	f.agent.Once(f.folder).OK(t)
	f.expect(files)
}

func TestBadFolderOrNoJoin(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"index.html": []byte("still here")}
	f.seed(files)
	for _, folder := range []string{f.name("missing"), f.name("index.html")} {
		expectRefusal(t, f.agent.Run("publish", folder, "--listen", "127.0.0.1:0"), 1, folder, "folder")
	}
	f.expect(files)
	for _, command := range [][]string{{"publish", f.folder, "--listen", "127.0.0.1:0"}, {"feed", "gps"}, {"status"}} {
		expectRefusal(t, rig.NewAgent(t).Run(command...), 1, "not joined", "mobile-agent join")
	}
	missing := filepath.Join(t.TempDir(), "missing")
	expectRefusal(t, rig.Run(t, rig.HomeServer, "invite", "camp", "--data", missing), 1, missing, "home-server serve")
	if _, err := os.Stat(missing); err == nil {
		t.Error("a mistyped --data was created")
	}
}

func TestPortOrDirectoryInUse(t *testing.T) {
	t.Parallel()
	f := newField(t)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	taken, free := listener.Addr().String(), "127.0.0.1:0"
	serve := func(data, listen, tlsListen string) rig.Result {
		return rig.Run(t, rig.HomeServer, "serve", "--data", data, "--listen", listen, "--tls-listen", tlsListen)
	}
	expectRefusal(t, serve(t.TempDir(), taken, free), 1, taken, " --listen")
	expectRefusal(t, serve(t.TempDir(), free, taken), 1, taken, " --tls-listen")
	expectRefusal(t, serve(f.home.Data, free, free), 1, "already running", "--data")
	expectRefusal(t, f.agent.Run("publish", f.folder, "--listen", taken), 1, taken, " --listen")

	files := tree{"index.html": []byte("from the first")}
	f.write(files)
	f.agent.Publish(f.folder)
	f.await(files)
	expectRefusal(t, f.agent.Run("publish", t.TempDir(), "--listen", free), 1, "already", "--state")
	files["later.txt"] = []byte("it still runs")
	f.write(files)
	f.await(files)
}

func TestDirectoryOfANewerFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{"index.html": []byte("hello")})
	invite := f.home.Invite("camp")
	f.home.Stop()
	for program, c := range map[rig.Program]struct {
		flag, dir string
		commands  [][]string
	}{
		rig.HomeServer:  {"--data", f.home.Data, [][]string{{"serve", "--listen", "127.0.0.1:0", "--tls-listen", "127.0.0.1:0"}, {"invite", "ship"}}},
		rig.MobileAgent: {"--state", f.agent.State, [][]string{{"publish", f.folder, "--listen", "127.0.0.1:0"}, {"join", invite}, {"status"}, {"feed", "gps"}}},
	} {
		writeTree(t, c.dir, tree{"FORMAT": []byte("fieldcast " + program + " 999\n")})
		before := readTree(t, c.dir)
		for _, command := range c.commands {
			expectRefusal(t, rig.Run(t, program, append(command, c.flag, c.dir)...), 1, "newer", "upgrade")
		}
		if !maps.EqualFunc(before, readTree(t, c.dir), bytes.Equal) {
			t.Errorf("%s changed its directory", program)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for cause, args := range map[string][]string{
		"--order":       {"publish", dir, "--order", "random"},
		"--connections": {"publish", dir, "--connections=-1"},
		"250KB/s":       {"publish", dir, "--live-rate", "250"},
		"<folder>":      {"publish"},
		"valid name":    {"feed", "No Label"},
	} {
		expectRefusal(t, rig.NewAgent(t).Run(args...), 2, cause, "--help")
	}
	for cause, args := range map[string][]string{
		"valid name": {"invite", "../camp"},
		"--role":     {"invite", "camp", "--role", "king"},
		"--peer-url": {"invite", "camp", "--peer-url", "http://home.example"},
	} {
		expectRefusal(t, rig.Run(t, rig.HomeServer, append(args, "--data", dir)...), 2, cause, "--help")
	}
}
