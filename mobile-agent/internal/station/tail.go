package station

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// privateTail returns how a feed's file ended when it ceased to be private, under this name or another. The
// lines up to there were written for a private audience. It returns nil while the feed is private.
func privateTail(st *state.State, name protocol.Name, file string, private bool) ([]byte, error) {
	names, err := st.LiveNames()
	if err != nil {
		return nil, err
	}
	wasPrivate := slices.ContainsFunc(names, func(n state.LiveName) bool { return n.PrivateFile == file })
	n, err := st.ChangeLiveName(name, func(n *state.LiveName) (err error) {
		if private {
			n.PrivateFile = file
			return nil
		}
		if n.PrivateFile != "" || wasPrivate && n.PrivateTail == nil {
			n.PrivateTail, err = readTail(file)
		}
		n.PrivateFile = ""
		return err
	})
	if private {
		return nil, err
	}
	return n.PrivateTail, err
}

// readTail returns the last bytes of a file, or none if there is no such file.
func readTail(name string) ([]byte, error) {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, max(info.Size()-lastBytes, 0), lastBytes))
}

// endOf returns the offset after the last occurrence of tail that begins at or after from, or 0.
func endOf(tail []byte, file io.ReaderAt, from int64) (end int64) {
	block := make([]byte, 64*lastBytes)
	for at := from; ; at += int64(len(block) - len(tail)) {
		n, err := file.ReadAt(block, at)
		if i := bytes.LastIndex(block[:n], tail); i >= 0 {
			end = at + int64(i+len(tail))
		}
		if err != nil {
			return end
		}
	}
}
