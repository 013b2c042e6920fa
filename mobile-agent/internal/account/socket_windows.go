package account

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

const (
	tableOwnerPIDAll = 5 // TCP_TABLE_OWNER_PID_ALL
	stateListen      = 2 // MIB_TCP_STATE_LISTEN
	stateEstablished = 5 // MIB_TCP_STATE_ESTAB
)

// rowLayout has the sizes and the offsets of a row in the table of one address family.
type rowLayout struct {
	family                                                         uintptr
	size, addressSize                                              int
	state, localAddress, localPort, remoteAddress, remotePort, pid int
}

// rowLayouts are those of MIB_TCPROW_OWNER_PID and MIB_TCP6ROW_OWNER_PID.
var rowLayouts = []rowLayout{
	{family: windows.AF_INET, size: 24, addressSize: 4, state: 0, localAddress: 4, localPort: 8, remoteAddress: 12, remotePort: 16, pid: 20},
	{family: windows.AF_INET6, size: 56, addressSize: 16, localAddress: 0, localPort: 20, remoteAddress: 24, remotePort: 44, state: 48, pid: 52},
}

func socketOwner(wanted ends) (ID, error) {
	for _, layout := range rowLayouts {
		rows, err := readRows(layout)
		if err != nil {
			return "", err
		}
		for row := range slices.Chunk(rows, layout.size) {
			if found, open := layout.ends(row); open && found == wanted {
				return pidOwner(binary.NativeEndian.Uint32(row[layout.pid:]))
			}
		}
	}
	return "", ErrNoSocket
}

// ends reports too whether the socket is open. The row of a closed one may name a
// process ID that has since gone to another account.
func (l rowLayout) ends(row []byte) (found ends, open bool) {
	end := func(addressOffset, portOffset int) netip.AddrPort {
		address, _ := netip.AddrFromSlice(row[addressOffset:][:l.addressSize]) // Both sizes are valid.
		return netip.AddrPortFrom(address, binary.BigEndian.Uint16(row[portOffset:]))
	}
	state := binary.NativeEndian.Uint32(row[l.state:])
	return newEnds(end(l.localAddress, l.localPort), end(l.remoteAddress, l.remotePort)), state == stateListen || state == stateEstablished
}

// readRows returns the table without the count that begins it.
func readRows(layout rowLayout) ([]byte, error) {
	size := uint32(16 << 10)
	for {
		table := make([]byte, size)
		code, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, layout.family, tableOwnerPIDAll, 0)
		if code == 0 {
			count := int(binary.NativeEndian.Uint32(table))
			return table[4:][:count*layout.size], nil
		}
		// The call has set size to what it needs.
		if err := windows.Errno(code); !errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) {
			return nil, fmt.Errorf("GetExtendedTcpTable: %w", err)
		}
	}
}

func pidOwner(pid uint32) (ID, error) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return "", fmt.Errorf("cannot look at process %d: %w", pid, err)
	}
	defer func() { _ = windows.CloseHandle(process) }()
	return processOwner(process)
}
