// Package podclient calls the agents and the builders in tenants' pods, whose replies it does not trust.
package podclient

import (
	"net"
	"net/http"
	"time"
)

// transport is used bare, so that it follows no redirect, which a tenant could point anywhere.
var transport = &http.Transport{
	DialContext:            (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
	DisableKeepAlives:      true,
	DisableCompression:     true,
	MaxResponseHeaderBytes: 64 << 10,
}
