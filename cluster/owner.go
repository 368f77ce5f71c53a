package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// groupOwning returns which of the process groups holds the far end of an
// accepted connection. It needs no knowledge of the protocol spoken on it.
func groupOwning(conn net.Conn, groups []int) (group int, found bool) {
	inode, err := socketInode(conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr))
	if err != nil {
		return 0, false
	}
	socket := fmt.Sprintf("socket:[%d]", inode)
	for _, leader := range groups {
		if proc, err := procfs.NewProc(leader); err == nil && holds(proc, socket) {
			return leader, true
		}
	}
	// The server may be the child of a wrapper script.
	procs, _ := procfs.AllProcs()
	for _, proc := range procs {
		if group, err := unix.Getpgid(proc.PID); err == nil && slices.Contains(groups, group) && holds(proc, socket) {
			return group, true
		}
	}
	return 0, false
}

func holds(proc procfs.Proc, socket string) bool {
	targets, _ := proc.FileDescriptorTargets()
	return slices.Contains(targets, socket)
}

// socketID is the kernel's inet_diag_sockid; see sock_diag(7).
type socketID struct {
	LocalPort, RemotePort [2]byte
	Local, Remote         [16]byte
	Interface             uint32
	Cookie                uint64
}

type socketQuery struct {
	Header                         unix.NlMsghdr
	Family, Protocol, Extension, _ uint8
	States                         uint32
	ID                             socketID
}

type socketAnswer struct {
	Header unix.NlMsghdr
	_      [4]uint8 // family, state, timer, retransmits
	ID     socketID
	_      [4]uint32 // expiry, two queue lengths, user
	Inode  uint32
}

// socketInode asks the kernel for one TCP socket. Reading /proc/net/tcp would
// walk all of the machine's sockets, for milliseconds, at every redial.
func socketInode(local, remote *net.TCPAddr) (uint32, error) {
	const anyState, anyCookie = ^uint32(0), ^uint64(0)
	query := socketQuery{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: anyState, ID: socketID{Cookie: anyCookie}}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(query.ID.LocalPort[:], uint16(local.Port))
	binary.BigEndian.PutUint16(query.ID.RemotePort[:], uint16(remote.Port))
	copy(query.ID.Local[:], local.IP.To4())
	copy(query.ID.Remote[:], remote.IP.To4())
	request, err := binary.Append(nil, binary.NativeEndian, query)
	if err != nil {
		return 0, err
	}

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, request); err != nil {
		return 0, err
	}
	reply := make([]byte, 1024)
	if _, err := unix.Read(fd, reply); err != nil {
		return 0, err
	}
	var answer socketAnswer
	if _, err := binary.Decode(reply, binary.NativeEndian, &answer); err != nil {
		return 0, err
	}
	if answer.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return 0, errors.New("no such socket")
	}
	return answer.Inode, nil
}
