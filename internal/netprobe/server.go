package netprobe

import (
	"context"
	"io"
	"net"
	"strconv"
)

// greeting is all that the server sends. It names the caller as the server sees it, which gives a proxy away.
func greeting(id string, caller net.Addr) string { return id + " " + caller.String() + "\n" }

// listenAndServe answers on both ports until ctx ends or one of them fails.
func listenAndServe(ctx context.Context, id string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The control port comes last, so that a client which reaches it cannot take a port that is not yet open for a blocked one.
	ports := []int{ClosedPort, ControlPort}
	ended := make(chan error, len(ports))
	for _, port := range ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+strconv.Itoa(port))
		if err != nil {
			return err
		}
		go func() { ended <- serve(ctx, listener, id) }()
	}
	return <-ended
}

// serve greets each caller until ctx ends, and then closes the listener.
func serve(ctx context.Context, listener net.Listener, id string) error {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		// The greeting fits into the socket's buffer, so no caller can make this wait.
		_, _ = io.WriteString(conn, greeting(id, conn.RemoteAddr()))
		_ = conn.Close()
	}
}
