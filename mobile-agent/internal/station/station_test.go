package station

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFileIsFollowedThroughRotation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		name := filepath.Join(t.TempDir(), "wind.log")
		add := func(name, text string) {
			file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
			if err == nil {
				_, err = file.WriteString(text)
			}
			if err = errors.Join(err, file.Close()); err != nil {
				t.Fatal(err)
			}
		}
		add(name, strings.Repeat("x", 2*lastBytes)+"\nlast\n")
		ctx, stop := context.WithCancel(t.Context())
		var faults int
		f, read := follow(ctx, name, nil, func(err error) { faults += map[bool]int{true: 1}[err != nil] }), make(chan []byte)
		defer f.close()
		go func() { text, _ := io.ReadAll(f); read <- text }()
		for _, step := range []func() error{
			func() error { add(name, "be"); return nil },
			func() error { add(name, "fore\n"); return os.Rename(name, name+".1") },
			func() error { add(name+".1", "late"); add(name, "a new and longer file\n"); return nil },
			func() error { return os.WriteFile(name, []byte("cut\n"), 0o644) },
			func() error { return os.WriteFile(name, []byte("written anew\n"), 0o644) },
			func() error { stop(); return nil },
		} {
			time.Sleep(time.Second + time.Millisecond)
			if err := step(); err != nil {
				t.Fatal(err)
			}
		}
		if text := string(<-read); text != "last\nbefore\nlate\na new and longer file\ncut\nwritten anew\n" || faults == 0 {
			t.Errorf("%q, with %d faults", text, faults)
		}
	})
}

func TestFaultySettingsNameTheCause(t *testing.T) {
	const mast = "[streams.mast]\r\ninput = 'rtsp://192.0.2.1/a'\r\n"
	for text, cause := range map[string]string{
		"\ufeff" + mast + "bitrate = '300 kbit/s'": "", mast + "recrod = true": `line 3: "streams.mast.recrod"`, mast + "bitrate = 300000": "300000",
		mast + "copy = true\nbitrate = '1Mbit/s'": "both copy and bitrate", mast + "[feeds.mast]\nfile = '/a'": "both a stream and a feed",
		mast + "bitrate = 'http://cam/flv?password=Hunter2'":                                  "http://cam/***",
		"[streams.'rtsp://me:Hunter2@cam/" + strings.Repeat("a", 90) + "']\ninput = 'camera'": "rtsp://***@cam/***",
		"[streams.Mast]\ninput = 'camera'":                                                    "Mast", "[streams.mast]": "needs an input", "[feeds.wind]\nfile = 'wind.log'": "full path",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(dir); (err == nil) != (cause == "") || !strings.Contains(fmt.Sprint(err), cause) || strings.Contains(fmt.Sprint(err), "Hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestPrivateLinesAreLeftOutOfAFileThatIsWrittenAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		name := filepath.Join(t.TempDir(), "wind.log")
		ctx, stop := context.WithCancel(t.Context())
		f, read := follow(ctx, name, []byte("second secret\n"), func(error) {}), make(chan []byte)
		defer f.close()
		go func() {
			text, _ := io.ReadAll(f) // It ends with the context's error.
			read <- text
		}()
		for _, content := range []string{"first secret\nsecond secret\n", "", "trimmed\nsecond secret\npublic\n", "rotated\n"} {
			synctest.Wait()
			if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second + time.Millisecond)
		}
		stop()
		if text := string(<-read); text != "public\nrotated\n" {
			t.Errorf("read %q", text)
		}
	})
}
