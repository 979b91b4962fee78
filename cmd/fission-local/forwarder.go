package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/forward"
	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
)

const (
	forwarderName      = "forwarder"
	routerPort         = 18888
	routerInternalPort = 18889
	consolePort        = 18890
)

func loopbackURL(port int) string { return fmt.Sprintf("http://127.0.0.1:%d", port) }

type forwardedPort struct {
	port int
	dial forward.Dialer
}

func forwardedPorts() []forwardedPort {
	nodeIP := netip.MustParseAddr(node.IP)
	service := func(name string) forward.Lookup {
		return forward.DNS(netip.AddrPortFrom(nodeIP, 53), name+"."+installNamespace+".svc.cluster.local.")
	}
	return []forwardedPort{
		{node.APIPort, forward.To(forward.Fixed(nodeIP), node.APIPort)},
		{routerPort, forward.To(service("router"), 80)},
		{routerInternalPort, forward.To(service("router-internal"), 8889)},
		{consolePort, forward.To(service("console"), 80)},
	}
}

func listenLoopback(port int) (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
}

// ensureForwarder opens the host's ports and hands them to a daemon inside the cluster's network.
// A socket stays in the network where it was made, so that daemon is the only link between the two.
func ensureForwarder(ctx context.Context) error {
	daemon := node.Daemon(forwarderName)
	if _, err := daemon.Identity(); err == nil {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := node.Command(context.WithoutCancel(ctx), self, forwarderName)
	defer func() {
		for _, socket := range cmd.ExtraFiles {
			_ = socket.Close()
		}
	}()
	for _, p := range forwardedPorts() {
		listener, err := listenLoopback(p.port)
		if err != nil {
			return fmt.Errorf("the local cluster needs port %d: %w", p.port, err)
		}
		socket, err := listener.File()
		if err := errors.Join(err, listener.Close()); err != nil {
			return err
		}
		cmd.ExtraFiles = append(cmd.ExtraFiles, socket)
	}
	return daemon.Start(cmd)
}

func runForwarder(ctx context.Context) error {
	if !node.Inside() {
		return errors.New("the forwarder is started by `fission-local up`")
	}
	var servers sync.WaitGroup
	for i, p := range forwardedPorts() {
		const firstInherited = 3
		inherited, err := net.FileListener(os.NewFile(uintptr(firstInherited+i), "listener"))
		if err != nil {
			return err
		}
		host, ok := inherited.(*net.TCPListener)
		if !ok {
			return fmt.Errorf("the socket for port %d is not TCP", p.port)
		}
		servers.Go(func() { forward.Serve(ctx, host, p.dial) })
		// The same addresses work under `fission-local exec`. The API server listens there itself.
		if p.port != node.APIPort {
			inside, err := listenLoopback(p.port)
			if err != nil {
				return err
			}
			servers.Go(func() { forward.Serve(ctx, inside, p.dial) })
		}
	}
	servers.Wait()
	return nil
}
