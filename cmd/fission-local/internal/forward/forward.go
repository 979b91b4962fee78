// Package forward relays TCP connections to addresses and Services of the cluster.
package forward

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync"
	"time"
)

// Dialer opens a connection to a forwarder's target.
type Dialer func(context.Context) (*net.TCPConn, error)

// Serve relays each of the listener's connections until ctx ends, then closes them and waits.
func Serve(ctx context.Context, listener *net.TCPListener, dial Dialer) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var relays sync.WaitGroup
	defer relays.Wait()
	for {
		client, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// Running out of descriptors under load passes.
			log.Printf("accept on %s: %v", listener.Addr(), err)
			time.Sleep(100 * time.Millisecond)
		default:
			relays.Go(func() { relay(ctx, client, dial) })
		}
	}
}

func relay(ctx context.Context, client *net.TCPConn, dial Dialer) {
	server, err := dial(ctx)
	if err != nil {
		log.Printf("forward from %s: %v", client.LocalAddr(), err)
		reset(client)
		return
	}
	abort := func() { reset(client); reset(server) }
	defer context.AfterFunc(ctx, abort)()
	var directions sync.WaitGroup
	directions.Go(func() {
		// The server may have answered before it stopped reading, so its side decides what the client sees.
		if _, err := io.Copy(server, client); err != nil {
			_ = server.SetReadDeadline(time.Now().Add(time.Second))
		}
		_ = server.CloseWrite()
	})
	if _, err := io.Copy(client, server); err != nil {
		// A stream that broke must not look like one that ended.
		abort()
	}
	_ = client.CloseWrite()
	directions.Wait()
	_ = client.Close()
	_ = server.Close()
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}
