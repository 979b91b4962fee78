//go:build !linux

package executorapi

import "syscall"

// limitRetransmission needs an option that only Linux has.
func limitRetransmission(_, _ string, _ syscall.RawConn) error { return nil }
