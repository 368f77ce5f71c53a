package cluster

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come in blocks from below the kernel's ephemeral range, where no
// outgoing connection can take a port while its node is down.
const (
	firstPort  = 10240
	blockSize  = 64
	blockCount = 300
)

// reservePorts returns n free loopback addresses. Listening on the first port
// of their block claims it against other runs until the claim is closed.
func reservePorts(n int) (addrs []string, claim io.Closer, err error) {
	for _, block := range rand.Perm(blockCount) {
		if addrs, claim, err = claimBlock(firstPort+block*blockSize, n); err == nil {
			return addrs, claim, nil
		}
	}
	return nil, nil, errors.Join(errors.New("found no free block of loopback ports"), err)
}

func claimBlock(base, n int) ([]string, io.Closer, error) {
	claim, err := net.Listen("tcp", loopback(base))
	if err != nil {
		return nil, nil, err
	}
	addrs := make([]string, n)
	for i := range addrs {
		addrs[i] = loopback(base + 1 + i)
		probe, err := net.Listen("tcp", addrs[i])
		if err != nil {
			claim.Close()
			return nil, nil, err
		}
		probe.Close()
	}
	return addrs, claim, nil
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
