package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestACamerasPasswordIsInNoMessage(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ffmpeg")
	f, closed := newField(t), rig.FreeAddress(t)
	inputs := []string{
		"http://" + closed + "/flv?user=admin&password=Hunter2",
		"rtsp://" + closed + "/user=admin_password=Hunter2_channel=1",
		"rtmp://" + closed + "/live/Hunter2",
		"rtsp://admin:Hunter2#x@" + closed + "/main",
		"rtsp://admin:Hunter2%@" + closed + "/main",
	}
	var settings []byte
	var said strings.Builder
	for i, input := range inputs {
		settings = fmt.Appendf(settings, "[streams.camera-%d]\ninput = %q\n", i, input)
		for _, command := range [][]string{{"live", "gate", "--input", input}, {"live", "gate", input}, {"live", input}} {
			process := f.agent.Start(command...)
			if process.ExitCode() == 0 {
				t.Errorf("%q has succeeded", command)
			}
			said.WriteString(process.Stdout() + process.Stderr())
		}
	}
	writeTree(t, f.agent.State, tree{"settings.toml": settings})
	publisher := f.agent.Publish(f.folder)
	f.awaitStatus("every camera's fault", func(s rig.Status) bool { return len(s.Faults) == len(inputs) })
	ashore := func() string { return f.home.Run("status", "camp").OK(t) }
	rig.Eventually(t, "the operator reads of a camera", func() bool { return strings.Contains(ashore(), "camera-") })
	said.WriteString(ashore() + publisher.Stderr() + f.agent.Run("status").OK(t))
	if all := said.String(); strings.Contains(all, "Hunter2") || !strings.Contains(all, "# as %23") || !strings.Contains(all, "Connection refused") {
		t.Error(all)
	}
}

// commandLines returns those of a process and of its children.
func commandLines(pid string) (lines [][]byte) {
	line, _ := os.ReadFile("/proc/" + pid + "/cmdline") // It may have just ended.
	lines = append(lines, line)
	for _, list := range must(filepath.Glob("/proc/" + pid + "/task/*/children")) {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			lines = append(lines, commandLines(child)...)
		}
	}
	return lines
}

func TestOtherAccountsSeeNeitherACamerasPasswordNorAPortForPictures(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("this reads Linux's process list")
	}
	f, clip := newLiveField(t), makeClip(t, smallPicture, 20)
	camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "Hunter2#'" {
			w.Header().Set("WWW-Authenticate", `Basic realm="camera"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.ServeFile(w, r, clip)
	}))
	t.Cleanup(camera.Close)
	live := f.agent.Start("live", "gate", "--loop", "--input", strings.Replace(camera.URL, "//", "//admin:Hunter2%23'@", 1)+"/main")
	rig.Eventually(t, "it streams", func() bool { return strings.Contains(live.Stderr(), "streaming") })
	list := bytes.Join(commandLines(fmt.Sprint(live.Pid())), []byte("\n"))
	if bytes.Contains(list, []byte("Hunter2")) || bytes.Contains(list, []byte("rtp://")) || !bytes.Contains(list, []byte("ffmpeg")) {
		t.Errorf("the process list shows %s", bytes.ReplaceAll(list, []byte{0}, []byte(" ")))
	}
}
