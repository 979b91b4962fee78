package process

import (
	"cmp"
	"net/http"
	"syscall"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
)

const (
	// assumedMemory stands in for the limit of a container that has none.
	assumedMemory = 1 << 30
	// memoryPerDescriptor is the least memory that the budgets below count for each descriptor that they allow.
	memoryPerDescriptor = 28 << 10
	// requestCost is about what an open call takes in goroutines and buffers, on the client's side and on the pod's.
	requestCost = 64 << 10
)

// Memory is what a replica may use, in bytes. Its methods say how much of that clients can make it hold. The rest is for
// caches, and for garbage.
type Memory int64

// NewMemory takes the container's limit, or 0. It gives less if descriptors would run out before memory does.
func NewMemory(limit int64) Memory {
	memory := cmp.Or(limit, assumedMemory)
	var descriptors syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors) == nil && descriptors.Cur < uint64(memory/memoryPerDescriptor) {
		memory = int64(descriptors.Cur) * memoryPerDescriptor
	}
	return Memory(memory)
}

// ForRequests is the capacity that tenants' open requests share, each at its [RequestCost].
func (m Memory) ForRequests() int64 { return int64(m / 2) }

// NewLimiter returns the limiter for all listeners of the replica.
func (m Memory) NewLimiter() *connlimit.Limiter { return connlimit.New(int64(m/8), int64(m/16)) }

// RequestCost is about the memory that a request takes while it is open, without what is held of its body.
func RequestCost(r *http.Request) int64 { return requestCost + connlimit.HeaderCost(r) }
