package server

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// ipv6Site is the length of the prefix that one IPv6 subscriber has at least.
const ipv6Site = 64

func tokenOf(r *http.Request) string {
	if token := r.Header.Get("X-Auth-Token"); token != "" {
		return token
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func peerOf(r *http.Request) string {
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	return peer
}

// addressOf tells apart callers who have shown no valid token yet. Behind an Ingress all have its address, so this
// adds the one that the nearest proxy saw. A caller who comes directly can make that up, but remains one peer,
// and cannot pass for someone who comes from elsewhere.
func addressOf(r *http.Request) string {
	peer := peerOf(r)
	chain := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	last := strings.TrimSpace(chain[strings.LastIndex(chain, ",")+1:])
	if host, _, err := net.SplitHostPort(last); err == nil {
		last = host
	}
	client, err := netip.ParseAddr(last)
	if err != nil {
		return peer
	}
	client = client.Unmap().WithZone("")
	if client.Is6() {
		client = netip.PrefixFrom(client, ipv6Site).Masked().Addr()
	}
	return peer + " for " + client.String()
}
