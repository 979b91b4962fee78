package api

import (
	"errors"
	"net/http"
	"sync"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const (
	maxUploadsPerAddress = 32
	maxUploadsPerSender  = 32
	maxUnverifiedUploads = 256
	// All uploads with a ticket may hold this many times the largest upload.
	ticketedFactor = 3
	// minTicketedBytes is what any sender with a ticket may stage, so that many tenants' large uploads stop no ordinary one.
	minTicketedBytes = 32 << 20
)

// errNoRoom says that the room for unverified uploads is taken.
var errNoRoom = errors.New("no room for unverified uploads")

// stagingLimiter bounds the disk that uploads under way take.
//
// A signature covers the body, so nobody knows whose an upload is until its last byte, and neither its address nor
// the namespace that it names can be trusted. All such uploads share one buffer. One that finds it full is not
// refused: it is read and hashed without being stored, and if its signature holds, its sender is redirected with a
// [ticket] and sends it again. Then it is known from its first byte, and takes only from that sender's own share.
// So whoever fills the buffer costs others a second transfer, and nothing else.
type stagingLimiter struct {
	maxUpload int64

	mu        sync.Mutex
	byAddress map[string]int
	// unverified counts the bytes that have arrived, so that announcing a large upload takes nothing from others.
	unverified occupancy
	// ticketed and bySender count the bytes that were announced.
	ticketed occupancy
	bySender map[string]*occupancy
	// written is what all uploads have on the disk.
	written int64
}

type occupancy struct {
	uploads int
	bytes   int64
}

func (o *occupancy) add(uploads int, bytes int64) {
	o.uploads += uploads
	o.bytes += bytes
}

func newStagingLimiter(maxUpload int64) *stagingLimiter {
	return &stagingLimiter{maxUpload: maxUpload, byAddress: map[string]int{}, bySender: map[string]*occupancy{}}
}

// enter counts an upload from the address, whether it is staged or not.
func (l *stagingLimiter) enter(address string) (leave func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byAddress[address] == maxUploadsPerAddress {
		return nil, refuse(http.StatusTooManyRequests, "an address may have %d uploads under way", maxUploadsPerAddress)
	}
	l.byAddress[address]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.byAddress[address]--
		if l.byAddress[address] == 0 {
			delete(l.byAddress, address)
		}
	}, nil
}

// withoutUploads returns the space as it would be with no upload under way.
func (l *stagingLimiter) withoutUploads(space store.Space) store.Space {
	l.mu.Lock()
	defer l.mu.Unlock()
	space.Free = min(space.Free+l.written, space.Size)
	return space
}

// bounds returns the most bytes of the shared buffer or of one sender, and of all uploads with a ticket.
func (l *stagingLimiter) bounds(space store.Space) (one, all int64) {
	if space.Size == 0 {
		return l.maxUpload, ticketedFactor * l.maxUpload
	}
	free := l.withoutUploads(space).Free
	return min(l.maxUpload, free/4), min(ticketedFactor*l.maxUpload, free)
}

// reservation is one upload's part of the limiter. It must be released once.
type reservation struct {
	limiter *stagingLimiter
	// ticket is nil for an upload in the shared buffer, whose size is then bufferSize.
	ticket     *ticket
	bufferSize int64
	written    int64
}

// reserve makes room for an upload, in the shared buffer if it has no ticket.
func (l *stagingLimiter) reserve(t *ticket, space store.Space) (*reservation, error) {
	one, all := l.bounds(space)
	l.mu.Lock()
	defer l.mu.Unlock()
	if t == nil {
		if l.unverified.uploads == maxUnverifiedUploads {
			return nil, errNoRoom
		}
		l.unverified.uploads++
		return &reservation{limiter: l, bufferSize: one}, nil
	}

	own := l.bySender[t.sender]
	if own == nil {
		own = &occupancy{}
	}
	switch {
	case own.uploads == maxUploadsPerSender:
		return nil, refuse(http.StatusTooManyRequests, "a namespace may have %d uploads under way", maxUploadsPerSender)
	case own.uploads > 0 && own.bytes+t.size > one:
		return nil, refuse(http.StatusTooManyRequests, "a namespace's uploads under way may hold %s", quantity(one))
	case l.ticketed.uploads > 0 && l.ticketed.bytes+t.size > all && own.bytes+t.size > minTicketedBytes:
		return nil, refuse(http.StatusServiceUnavailable, "all uploads under way may hold %s", quantity(all))
	}
	own.add(1, t.size)
	l.ticketed.add(1, t.size)
	l.bySender[t.sender] = own
	return &reservation{limiter: l, ticket: t}, nil
}

// grow takes room for bytes that have arrived.
func (r *reservation) grow(bytes int64) error {
	l := r.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.ticket == nil {
		if l.unverified.bytes+bytes > r.bufferSize {
			return errNoRoom
		}
		l.unverified.bytes += bytes
	}
	r.written += bytes
	l.written += bytes
	return nil
}

func (r *reservation) release() {
	l := r.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written -= r.written
	if r.ticket == nil {
		l.unverified.add(-1, -r.written)
		return
	}
	l.ticketed.add(-1, -r.ticket.size)
	own := l.bySender[r.ticket.sender]
	own.add(-1, -r.ticket.size)
	if own.uploads == 0 {
		delete(l.bySender, r.ticket.sender)
	}
}
