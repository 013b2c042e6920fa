package trial

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/lab"
)

const mediaMTXAddress = lab.ServerIP + ":8889"

// MediaMTX keeps its defaults, but for where it listens.
const mediaMTXConfig = `rtsp: false
rtmp: false
hls: false
srt: false
webrtcAddress: ` + mediaMTXAddress + `
webrtcLocalUDPAddress: ` + lab.ServerIP + `:8189
paths:
  ` + liveName + `:
`

// Rivals is MediaMTX on the server for the stream, and rsync to a daemon there,
// without compression, for the file.
type Rivals struct {
	// Limit is rsync's --bwlimit in KiB/s, or 0 for none.
	Limit int
}

func (Rivals) start(ctx context.Context, b *bed, stream bool) (stage, error) {
	path := "http://" + mediaMTXAddress + "/" + liveName
	// rsync writes 256 KiB at a time.
	s := stage{whip: path + "/whip", whep: path + "/whep", stores: []string{b.Path("received")}, flush: 30 * time.Second}
	if !stream {
		return s, nil
	}
	config := b.Path("mediamtx.yml")
	err := os.WriteFile(config, []byte(mediaMTXConfig), 0o600)
	if err == nil {
		b.logged, err = b.Serve(ctx, b.Server, mediaMTXAddress, b.MediaMTX, config)
	}
	return s, err
}

func (r Rivals) upload(ctx context.Context, b *bed) error {
	url, err := b.ServeRsync(ctx, b.Rsync)
	if err != nil {
		return err
	}
	// It may finish its file after the run's end, so it is not among the servers.
	_, err = b.Field.Spawn(b.Rsync, "--recursive", "--whole-file", fmt.Sprint("--bwlimit=", r.Limit), b.Path("new")+"/", url)
	return err
}
