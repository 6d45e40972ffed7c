package host

import (
	"context"
	"io"
	"net"
)

// Forward listens on a free loopback port of the real machine, and passes each connection on to an IP address and port
// in the host's network. It does so until the listener is closed.
func (h *Host) Forward(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go h.relay(context.WithoutCancel(ctx), client, address)
		}
	}()
	return listener, nil
}

// relay ends when either side hangs up. The client learns of any failure by that.
func (h *Host) relay(ctx context.Context, client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := h.dial(ctx, address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
