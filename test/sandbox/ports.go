package sandbox

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

// takenPorts keeps a port from being handed out twice before its first user listens on it.
var takenPorts sync.Map

// freePort returns a loopback port on which nothing listens.
func freePort(ctx context.Context) (string, error) {
	for {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
		if err != nil {
			return "", fmt.Errorf("finding a free port: %w", err)
		}
		port := listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return "", err
		}
		if _, taken := takenPorts.LoadOrStore(port, true); !taken {
			return strconv.Itoa(port), nil
		}
	}
}

func loopbackURL(scheme, port string) string {
	return scheme + "://" + net.JoinHostPort(loopback, port)
}
