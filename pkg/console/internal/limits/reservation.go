package limits

import (
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
)

const (
	// copies is about how often a body is in memory while it is decoded, signed or encoded.
	copies = 3
	// firstChunk is the room that a body begins with.
	firstChunk = 4 << 10
)

// Holder has a share of the replica's memory. Each tenant is three holders.
//
// Say that a tenant's function hangs, and its calls fill their share. The tenant must still be able to deploy a fix,
// so its other requests are a second holder. Its WebSockets are a third: they last for hours, and so can stay far above
// a share that another tenant's flood has made smaller, which would shut out its short calls.
type Holder struct {
	Account        string
	Calls, Upgrade bool
}

// counted is the holder whose limit on the number of requests applies. WebSockets count as calls.
func (h Holder) counted() Holder { return Holder{Account: h.Account, Calls: h.Calls} }

// Reservation is one request's place and memory. Only that request's goroutine uses it.
type Reservation struct {
	limiter *Limiter
	holder  Holder
	memory  *fairshare.Reservation[Holder]
	// bytes is what it has counted against the ceilings.
	bytes int64
}

// Reserve takes a place for a request, of which the holder may have up to maxRequests, and that many bytes for it.
func (l *Limiter) Reserve(holder Holder, maxRequests int, bytes int64) (*Reservation, error) {
	if l.counts.Acquire(holder.counted(), 0, maxRequests) != nil {
		if holder.Calls {
			return nil, problem.New(http.StatusTooManyRequests, "you are at the limit of %d calls under way, your profile's openRequests; wait for some to end", maxRequests)
		}
		return nil, problem.New(http.StatusTooManyRequests, "you are at the limit of %d requests under way, calls aside; wait for some to end", maxRequests)
	}
	r := &Reservation{limiter: l, holder: holder, memory: l.memory.Reserve(holder)}
	if err := r.Grow(bytes); err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

// Grow takes more memory, or returns a [problem.Problem].
func (r *Reservation) Grow(bytes int64) error {
	if !r.limiter.ceilings.add(r.holder, bytes) {
		return r.limiter.errNoMemory
	}
	if !r.memory.Hold(bytes) {
		r.limiter.ceilings.add(r.holder, -bytes)
		return r.limiter.errNoMemory
	}
	r.bytes += bytes
	return nil
}

// Share is [Reservation.Borrow] for several goroutines, some of which may outlast the request. After giveBack, grow takes nothing.
func (r *Reservation) Share() (grow func(bytes int64) error, giveBack func()) {
	var mu sync.Mutex
	loan := &Reservation{limiter: r.limiter, holder: r.holder, memory: r.limiter.memory.Reserve(r.holder)}
	grow = func(bytes int64) error {
		mu.Lock()
		defer mu.Unlock()
		if loan == nil {
			return nil
		}
		return loan.Grow(bytes)
	}
	return grow, func() {
		mu.Lock()
		defer mu.Unlock()
		loan.releaseMemory()
		loan = nil
	}
}

// Borrow is [Reservation.Grow] for memory that is given back before the request ends.
func (r *Reservation) Borrow(bytes int64) (giveBack func(), err error) {
	loan := &Reservation{limiter: r.limiter, holder: r.holder, memory: r.limiter.memory.Reserve(r.holder)}
	return loan.releaseMemory, loan.Grow(bytes)
}

// Release gives the place and all the memory back.
func (r *Reservation) Release() {
	r.releaseMemory()
	r.limiter.counts.Release(r.holder.counted(), 0)
}

func (r *Reservation) releaseMemory() {
	r.memory.Release()
	r.limiter.ceilings.add(r.holder, -r.bytes)
}

// ReadAll takes memory step by step as the bytes arrive, since announcing a length costs a sender nothing. The length
// only keeps the last step from being too large, and is unknown if below 0. With an error, it returns what it has read.
func (r *Reservation) ReadAll(source io.Reader, length int64) ([]byte, error) {
	var content []byte
	for {
		if room := int64(cap(content)); len(content) == cap(content) {
			size := room + max(room/2, firstChunk)
			if room <= length {
				// One byte more lets the read that finds the end do so without growing.
				size = min(size, length+1)
			}
			if err := r.Grow(copies * (size - room)); err != nil {
				return content, err
			}
			content = append(make([]byte, 0, size), content...)
		}
		n, err := source.Read(content[len(content):cap(content)])
		content = content[:len(content)+n]
		if errors.Is(err, io.EOF) {
			return content, nil
		} else if err != nil {
			return content, err
		}
	}
}
