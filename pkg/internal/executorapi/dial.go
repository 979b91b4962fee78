package executorapi

import (
	"net"
	"time"
)

const (
	dialTimeout = time.Second
	// maxSilence is how long the executor's host may acknowledge nothing. The address of a pod that is gone
	// swallows packets, and by default TCP would try it for a quarter of an hour.
	maxSilence = 3 * time.Second
)

// newDialer probes connections that are idle or wait for an answer, since a cold start may rightly take minutes.
func newDialer() *net.Dialer {
	return &net.Dialer{
		Timeout:         dialTimeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: time.Second, Interval: time.Second, Count: int(maxSilence / time.Second)},
		Control:         limitRetransmission,
	}
}
