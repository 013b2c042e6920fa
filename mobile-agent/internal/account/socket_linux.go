package account

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// These are the columns of /proc/net/tcp and tcp6 that matter here.
const (
	localColumn  = 1
	remoteColumn = 2
	uidColumn    = 7
	inodeColumn  = 9
)

// socketOwner reads the tables twice before it gives up. The kernel writes them a page
// at a time, and may pass over a socket if its neighbors change in between.
func socketOwner(wanted ends) (ID, error) {
	for range 2 {
		for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
			owner, err := searchTable(table, wanted)
			if !errors.Is(err, ErrNoSocket) && !errors.Is(err, fs.ErrNotExist) {
				return owner, err
			}
		}
	}
	return "", ErrNoSocket
}

func searchTable(name string, wanted ends) (ID, error) {
	table, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer table.Close()
	lines := bufio.NewScanner(table)
	for lines.Scan() {
		columns := strings.Fields(lines.Text())
		// A socket that its process has closed has no inode, and may be listed as root's.
		if len(columns) <= inodeColumn || columns[inodeColumn] == "0" {
			continue
		}
		if newEnds(parseAddress(columns[localColumn]), parseAddress(columns[remoteColumn])) == wanted {
			return ID(columns[uidColumn]), nil
		}
	}
	if err := lines.Err(); err != nil {
		return "", err
	}
	return "", ErrNoSocket
}

// parseAddress reads the form 0100007F:1B9E, in which each 32 bits of the address are printed as
// a number of this machine. Other text, such as a column's heading, gives the zero value.
func parseAddress(text string) netip.AddrPort {
	addressText, portText, _ := strings.Cut(text, ":")
	raw, badAddress := hex.DecodeString(addressText)
	port, badPort := strconv.ParseUint(portText, 16, 16)
	if badAddress != nil || badPort != nil || len(raw)%4 != 0 {
		return netip.AddrPort{}
	}
	for word := range slices.Chunk(raw, 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw) // A wrong length gives the zero value.
	return netip.AddrPortFrom(address, uint16(port))
}
