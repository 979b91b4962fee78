package api

import (
	"net/http"
	"sync"
)

const (
	uploadsPerAddress = 32
	// The limits on staged bytes are multiples of the largest upload.
	largestPerAddress = 2
	largestInAll      = 4
	// assuredBytes is what any address may stage, so that a flood of large uploads stops no ordinary one.
	assuredBytes = 32 << 20
)

// budget bounds what uploads occupy before anyone knows who sent them. It counts the bytes that have arrived,
// so announcing a large upload takes nothing from others.
type budget struct {
	largest int64

	mu        sync.Mutex
	total     int64
	byAddress map[string]*occupancy
}

type occupancy struct {
	uploads int
	bytes   int64
}

// share is one upload's part of the budget. Writing to it claims room for the bytes.
type share struct {
	budget  *budget
	address string
	bytes   int64
}

func newBudget(largest int64) *budget {
	return &budget{largest: largest, byAddress: map[string]*occupancy{}}
}

func (b *budget) open(address string) (*share, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byAddress[address] == nil {
		b.byAddress[address] = &occupancy{}
	}
	if b.byAddress[address].uploads == uploadsPerAddress {
		return nil, refuse(http.StatusTooManyRequests, "an address may have %d uploads under way", uploadsPerAddress)
	}
	b.byAddress[address].uploads++
	return &share{budget: b, address: address}, nil
}

func (s *share) Write(p []byte) (int, error) {
	b, more := s.budget, int64(len(p))
	b.mu.Lock()
	defer b.mu.Unlock()
	own := b.byAddress[s.address]
	switch {
	case own.bytes+more <= assuredBytes:
	case own.bytes+more > largestPerAddress*b.largest:
		return 0, refuse(http.StatusTooManyRequests, "the uploads under way from one address may hold %d times the upload limit", largestPerAddress)
	case b.total+more > largestInAll*b.largest:
		return 0, refuse(http.StatusServiceUnavailable, "all uploads under way may hold %d times the upload limit", largestInAll)
	}
	s.bytes += more
	own.bytes += more
	b.total += more
	return len(p), nil
}

func (s *share) close() {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	own := b.byAddress[s.address]
	b.total -= s.bytes
	own.bytes -= s.bytes
	if own.uploads--; own.uploads == 0 {
		delete(b.byAddress, s.address)
	}
}
