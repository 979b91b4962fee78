package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// registryAddress is on the node, which pods reach. values.yaml and run.sh name it too.
const (
	registryAddress = "10.200.0.1:5000"
	librariesPath   = "/libraries/"
)

// fixture starts something that the suite expects of its cluster.
type fixture func(context.Context) (stop func() error, err error)

// serveRegistry holds the suite's OCI packages in memory, and serves the libraries that run.sh downloaded.
func (s suite) serveRegistry(context.Context) (func() error, error) {
	listener, err := net.Listen("tcp", registryAddress)
	if err != nil {
		return nil, fmt.Errorf("serve the registry: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle(librariesPath, http.StripPrefix(librariesPath, http.FileServer(http.Dir(filepath.Join(s.dir, "libraries")))))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return server.Close, nil
}

// forwardRouter opens the router's listeners on the ports that the suite hard-codes.
func forwardRouter(context.Context) (func() error, error) {
	public, err := forward("127.0.0.1:8888", "ROUTER_URL")
	if err != nil {
		return nil, err
	}
	internal, err := forward("127.0.0.1:8889", "ROUTER_INTERNAL_URL")
	if err != nil {
		return nil, errors.Join(err, public.Close())
	}
	return func() error { return errors.Join(public.Close(), internal.Close()) }, nil
}

// forward relays bytes, not requests, so that the suite sees the router's own streams and headers.
func forward(address, variable string) (io.Closer, error) {
	target, err := url.Parse(os.Getenv(variable))
	if err != nil || target.Host == "" {
		return nil, fmt.Errorf("%s is no URL: load .local/env", variable)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, target.Host)
		}
	}()
	return listener, nil
}

func relay(client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target)
	if err != nil {
		log.Printf("forward to the router: %v", err)
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
