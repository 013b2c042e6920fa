package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/internal/redact"
)

// input is what --input names.
type input struct {
	// name is for messages; it holds no password.
	name string
	// options come before ffmpeg's -i, and address after it.
	options []string
	address string
	// url is empty unless the input is one. script then goes to ffmpeg's standard input, and names it.
	url, script string
	// recorded says that ffmpeg could read it faster than it plays.
	recorded bool
}

// open returns an ffmpeg that reads the input, with further options for that. The caller adds the outputs.
func (in input) open(ctx context.Context, options ...string) (*exec.Cmd, *tail) {
	command, output := ffmpeg(ctx, slices.Concat(options, in.options, []string{"-i", in.address})...)
	if in.script != "" {
		command.Stdin = strings.NewReader(in.script)
	}
	return command, output
}

// Check fails if ffmpeg is missing, or the camera or file that text names.
func Check(text string) error {
	_, err := resolve(text)
	return err
}

func resolve(text string) (input, error) {
	in, err := parse(text, runtime.GOOS)
	if err != nil {
		return in, err
	}
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		return in, errors.New("ffmpeg is not on PATH: install it (apt install ffmpeg, brew install ffmpeg), or go live from the agent's console page")
	}
	return in, nil
}

func parse(text, system string) (input, error) {
	if device, ok := strings.CutPrefix(text, "camera:"); ok || text == "camera" {
		if !ok {
			device = ""
		}
		return camera(device, system)
	}
	if strings.HasPrefix(text, "/dev/video") || strings.HasPrefix(text, "/dev/v4l/") {
		return camera(text, system)
	}
	if strings.Contains(text, "://") {
		return remote(text)
	}
	info, err := os.Stat(text)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return input{}, fmt.Errorf("there is no file %q: give --input a video or sound file, a URL, or the word camera", redact.Address(text))
	case err != nil:
		return input{}, fmt.Errorf("cannot read %q (%w): check --input", redact.Address(text), errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return input{}, fmt.Errorf("%q is not a plain file: give --input a video or sound file, a URL, or the word camera", text)
	}
	// Without the prefix ffmpeg takes what comes before a colon for a protocol.
	return input{name: text, address: "file:" + text, recorded: true}, nil
}

func camera(device, system string) (input, error) {
	in := input{name: "the camera"}
	switch system {
	case "darwin":
		in.options, in.address = []string{"-f", "avfoundation", "-framerate", "30"}, cmp.Or(device, "default:default")
	case "windows":
		if device == "" {
			return in, errors.New("name the camera, as in --input \"camera:Integrated Camera\": `ffmpeg -list_devices true -f dshow -i none` lists them")
		}
		in.options, in.address = []string{"-f", "dshow"}, "video="+device
	default:
		in.options, in.address = []string{"-f", "v4l2"}, cmp.Or(device, "/dev/video0")
		if _, err := os.Stat(in.address); err != nil {
			return in, fmt.Errorf("there is no camera at %s: plug one in, or name another, as in --input camera:/dev/video1", in.address)
		}
	}
	return in, nil
}
