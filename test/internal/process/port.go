package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

var handedOut sync.Map // of ports

// FreePort returns a loopback port for a child to listen on.
//
// It picks from below the ephemeral range. A port that the kernel picked could
// go to an outgoing connection before the child has bound it.
func FreePort() (int, error) {
	const first, last = 10000, 32000
	for range 100 {
		port := first + rand.IntN(last-first)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if l, err := net.Listen("tcp", Loopback(port)); err == nil {
			return port, l.Close()
		}
	}
	return 0, errors.New("found no free port on 127.0.0.1")
}

// Loopback returns the address of a port on 127.0.0.1.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
