package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// startCamera serves H.264 by RTSP, as a ship's camera does, and returns the server.
func startCamera(t *testing.T, address string) *rig.Process {
	dir := t.TempDir()
	writeTree(t, dir, tree{"mediamtx.yml": fmt.Appendf(nil, `{rtspAddress: %q, rtspTransports: [tcp], rtmp: false, hls: false, srt: false, webrtc: false, paths: {main: {}}}`, address)})
	server := rig.StartBinary(t, nil, rig.NeedConda(t, "mediamtx", "mediamtx"), filepath.Join(dir, "mediamtx.yml"))
	rig.Eventually(t, "the RTSP server listens", func() bool { return strings.Contains(server.Stdout(), "listener opened") })
	rig.StartBinary(t, nil, rig.Need(t, "ffmpeg"), strings.Fields("-v error -re -f lavfi -i "+smallPicture+" -re -f lavfi -i sine -pix_fmt yuv420p -c:v libx264 "+
		"-bf 0 -g 15 -tune zerolatency -c:a aac -rtsp_transport tcp -f rtsp rtsp://"+address+"/main")...)
	return server
}

// playRecording follows a watch page's link to its latest recording, and waits until that plays with sound.
func playRecording(t *testing.T, chromium *browser.Browser, watch string) {
	t.Helper()
	rig.Eventually(t, "the watch page offers a recording", func() bool { return bytes.Contains(rig.Get(watch).Body, []byte("All recordings")) })
	tab := chromium.Open(watch, "/_/whep/", "/favicon.ico")
	tab.Click("#past li a")
	tab.Wait(`(v => v.src + v.currentSrc !== "" && v.currentTime > 1 && v.videoWidth > 0 && v.webkitAudioDecodedByteCount > 0)(document.querySelector("video"))`)
}

func TestAnUnattendedVessel(t *testing.T) {
	t.Parallel()
	chromium, f, rtsp, lan := browser.Start(t), newLiveField(t), rig.FreeAddress(t), rig.FreeAddress(t)
	log := filepath.Join(t.TempDir(), "gps.log")
	writeTree(t, f.agent.State, tree{"settings.toml": fmt.Appendf(nil, `
		[streams.gate]
		input = "rtsp://crew:s3cret@%s/main"
		record = true
		[streams.deck]
		input = %q
		loop = true
		[feeds.wind]
		file = %q`, rtsp, makeClip(t, smallPicture, 2), log)})
	f.write(tree{"settings.toml": []byte("[feeds.planted]\nfile = '/etc/passwd'")})
	publisher := f.agent.Publish(f.folder, "--lan", lan)
	ashore := func() string { return f.home.Run("status", "camp").OK(t) }
	rig.Eventually(t, "the operator reads of the camera", func() bool { return strings.Contains(ashore(), "Fault     gate: ") })
	if said := ashore() + publisher.Stderr(); strings.Contains(said, "s3cret") || strings.Contains(said, "planted") || len(publisher.Events("streaming")) > 0 {
		t.Errorf("with no camera and no viewer: %s", said)
	}

	camera := startCamera(t, rtsp)
	player := f.play(chromium, f.home.Server)
	player.WaitFrames(15)
	if started := publisher.Events("streaming"); len(started) != 1 || started[0]["copied"] != "true" {
		t.Errorf("the camera's H.264 alone should run, as it is: %v", started)
	}
	camera.Kill()
	f.awaitStatus("the lost camera", func(s rig.Status) bool { return strings.Contains(fmt.Sprint(s.Faults), "gate: ") })
	startCamera(t, rtsp)
	player.WaitFrames(15)
	player.Do(chromedp.Navigate("about:blank"))

	// Out of reach, the crew watches on board, the log is rotated, and the recording goes on until the power fails.
	f.uplink.Silence()
	onBoard := chromium.Open("http://"+lan+"/_/watch/camp/deck", "/_/whep/")
	onBoard.WaitFrames(15)
	onBoard.Do(chromedp.Navigate("about:blank"))
	reader := f.follow(&rig.Server{URL: "http://" + lan}, false)
	for _, line := range []string{"54.1N", "54.2N"} {
		_ = os.Rename(log, log+".1") // At first there is none.
		writeTree(t, filepath.Dir(log), tree{"gps.log": []byte(line + "\n")})
		reader.expect(line)
	}
	rig.Eventually(t, "the unwatched source rests", func() bool { return len(publisher.Events("resting until somebody watches")) > 0 })
	unfinished := must(filepath.Glob(f.name("recordings/gate/*.part")))
	publisher.Restart()
	f.uplink.Cut()
	f.uplink.Restore()

	finished := strings.TrimSuffix(unfinished[0], ".part")
	if decoded := rig.StartBinary(t, nil, rig.Need(t, "ffmpeg"), "-v", "error", "-i", finished, "-f", "framecrc", "-").Result().OK(t); strings.Count(decoded, "\n0,") < 30 {
		t.Errorf("the recording that the crash cut short holds\n%s", decoded)
	}
	rig.Eventually(t, "home knows of it, and has not been sent it", func() bool {
		return f.peek("recordings/gate/"+filepath.Base(finished)).Status == http.StatusServiceUnavailable
	})
	playRecording(t, chromium, f.home.URL+"/_/watch/camp/gate")
}

func TestTheConsoleRecordsTheCamera(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	console := chromium.Open(f.agent.Publish(f.folder).URL, "/whip/camera")
	console.WaitText("#state", "Online")
	console.Click("#start")
	console.Click(`#live-rows input[name="camera"]`)
	rig.Eventually(t, "some seconds are on disk", func() bool {
		unfinished := must(filepath.Glob(f.name("recordings/camera/*.webm.part")))
		return len(unfinished) == 1 && bytes.Count(must(os.ReadFile(unfinished[0])), []byte("\x1f\x43\xb6\x75")) >= 4 // These begin clusters.
	})
	console.Click(`#live-rows input[name="camera"][checked]`)
	f.awaitStatus("a stream that is not recorded", func(s rig.Status) bool { return len(s.Live) == 1 && !s.Live[0].Recording })
	playRecording(t, chromium, f.home.URL+"/_/watch/camp/camera")
}

func TestAPrivateStreamsRecordingIsPrivate(t *testing.T) {
	t.Parallel()
	f, clip := newField(t), makeClip(t, smallPicture, 3)
	expectOutput(t, f.agent.Run("live", "gate", "--input", clip, "--record"), 1, "publish FOLDER first")
	f.seed(tree{"a.txt": nil})
	f.agent.Run("live", "gate", "--input", clip, "--record", "--private").OK(t)
	rig.Eventually(t, "the file is whole", func() bool { return len(must(filepath.Glob(f.name("recordings/gate/*.mp4")))) > 0 })
	f.seed(tree{})
	f.expectStatus(http.StatusNotFound, "recordings/")
	if r := rig.Get(f.agent.Run("share", "recordings/gate").OK(t)); !bytes.Contains(r.Body, []byte(".mp4")) {
		t.Errorf("its link gives %d %s", r.Status, r.Body)
	}
}

// The system's directories are replaced in a namespace of the test's own, and systemctl by a script that lists its calls.
func TestServiceInstall(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("this needs Linux's namespaces")
	}
	f, system := newField(t), t.TempDir()
	f.write(tree{"a.txt": []byte("at boot")})
	service := func(args ...string) *rig.Process {
		return rig.StartBinary(t, []string{"SUDO_USER="}, "unshare", slices.Concat([]string{"--map-root-user", "--mount", "sh", "-ec", `
			mount -t tmpfs none /run; mkdir -p /run/systemd/system "$0/system"; mount --bind "$0" /etc/systemd
			printf '#!/bin/sh\necho "$*" >>%s/calls\n' "$0" >/run/systemctl; chmod +x /run/systemctl
			PATH=/run:$PATH exec "$@"`, system, rig.Binary(t, rig.MobileAgent), "service"}, args)...)
	}
	install := []string{"install", f.folder, "--state", f.agent.State, "--"}
	expectOutput(t, service(append(install, "--budget", "lots")...).Result(), 2, "lots")
	expectOutput(t, service(append(install, "--once")...).Result(), 2, "one run")
	installing := service(append(install, "--listen", "127.0.0.1:0", "--budget", "1GB/day", "--live-share", "30%")...)
	rig.Eventually(t, "systemctl is told to start it", func() bool {
		calls, _ := os.ReadFile(filepath.Join(system, "calls")) // At first there are none.
		return bytes.Contains(calls, []byte("start fieldcast-agent"))
	})
	unit := filepath.Join(system, "system", "fieldcast-agent.service")
	command := regexp.MustCompile(`ExecStart=(.*"30%%")\n`).FindSubmatch(must(os.ReadFile(unit)))
	if calls := string(must(os.ReadFile(filepath.Join(system, "calls")))); command == nil || !strings.Contains(calls, "enable fieldcast-agent") {
		t.Fatalf("systemctl was told\n%s\nof\n%s", calls, must(os.ReadFile(unit)))
	}
	if !bytes.Contains(must(os.ReadFile(unit)), []byte("\nRestart=always\nRestartSec=5\n")) || installing.Stdout() != "" {
		t.Errorf("before it runs, install says %q of\n%s", installing.Stdout(), must(os.ReadFile(unit)))
	}
	rig.StartBinary(t, nil, "sh", "-c", "exec "+strings.ReplaceAll(string(command[1]), "%%", "%"))
	f.await(tree{"a.txt": []byte("at boot")})
	installing.Result().OK(t)
	expectOutput(t, service(install...).Result(), 1, "already publishing")
	service("uninstall").Result().OK(t)
	if _, err := os.Stat(unit); err == nil {
		t.Error("the unit is still there")
	}
}
