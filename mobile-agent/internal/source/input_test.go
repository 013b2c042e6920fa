package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestInputsBecomeFFmpegArguments(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("clip.mp4", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ text, system, want string }{
		{"clip.mp4", "linux", "-re -stream_loop -1 -i file:clip.mp4"},
		{"https://example.org/a.mp4", "linux", "-re -f concat -safe 0 -auto_convert 0 -protocol_whitelist https," + transports + " -i pipe:0"},
		{"rtsp://me:secret@example.org/gate", "linux", "-f concat -safe 0 -auto_convert 0 -protocol_whitelist rtsp," + transports + " -i pipe:0"},
		{"camera", "darwin", "-f avfoundation -framerate 30 -i default:default"},
		{"camera:Front", "windows", "-f dshow -i video=Front"},
	} {
		in, err := parse(c.text, c.system)
		command, _ := in.open(t.Context(), playOptions(in, true)...)
		got := command.Args
		if err != nil || !slices.Equal(got, strings.Fields("ffmpeg -hide_banner -nostdin -loglevel error "+c.want)) || strings.Contains(in.name, "secret") {
			t.Errorf("%s on %s: %q named %q, %v", c.text, c.system, got, in.name, err)
		}
	}
}

func TestBadInputsNameTheirCause(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing")
	for _, c := range []struct{ text, system, want string }{
		{missing, "linux", "there is no file"},
		{dir, "linux", "not a plain file"},
		{"rtsp://me:secret@[", "linux", "not a valid URL"},
		{"rtsp://me:secret#1@example.org/gate", "linux", "# as %23"},
		{"rtsp://me:1#me:secret@example.org/gate", "linux", "# as %23"},
		{"http://example.org/flv?password=1#me:secret", "linux", "# as %23"},
		{"rtsp://me:secret%@example.org/gate", "linux", "% as %25"},
		{"srt://example.org:1?streamid=#\nfile me:secret", "linux", "not a valid URL"},
		{"me:secret@example.org/gate", "linux", "there is no file"},
		{"camera:" + missing, "linux", "there is no camera"},
		{"camera", "windows", "name the camera"},
	} {
		if _, err := parse(c.text, c.system); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "me:secret") {
			t.Errorf("%s on %s: %v; want %q", c.text, c.system, err, c.want)
		}
	}
	t.Setenv("PATH", dir)
	if err := Check("rtsp://example.org/gate"); err == nil || !strings.Contains(err.Error(), "ffmpeg is not on PATH") {
		t.Errorf("without ffmpeg: %v", err)
	}
}
