package api

import (
	"errors"
	"io"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

const (
	// maxOtherRequests is how many requests but calls a tenant may have under way at a replica.
	maxOtherRequests = 128
	// copies is about how often a body is in memory while it is decoded, signed or encoded.
	copies = 3
	// firstChunk is the room that a body begins with.
	firstChunk = 4 << 10
)

// holder has a share of the replica's memory. A tenant's calls are one holder and its other requests another, so
// that it can still mend or delete a function whose calls hang. Its WebSockets count as calls, but have a share of
// their own, since they can stay far above one that another tenant's flood has made smaller.
// The [ceilings] bound the three in sum.
type holder struct {
	account        string
	calls, upgrade bool
}

// counted is the holder whose limit on requests applies.
func (h holder) counted() holder { return holder{account: h.account, calls: h.calls} }

// holds bounds the requests that are under way, and the memory that they take: for each tenant, and in sum.
type holds struct {
	// counts goes by the number of requests alone, and memory by bytes alone.
	counts, memory *fairshare.Budget[holder]
	ceilings       *ceilings
	noRoom         error
}

func newHolds(memory process.Memory) *holds {
	return &holds{
		counts: fairshare.New[holder](0), memory: fairshare.New[holder](memory.ForRequests()), ceilings: newCeilings(memory.ForRequests()),
		noRoom: problem.New(http.StatusTooManyRequests,
			"your requests under way and their bodies are at their limit, which is your share of this replica's %d MiB; wait for some to end", memory.ForRequests()>>20),
	}
}

// hold is one request's part. Only that request's goroutine uses it.
type hold struct {
	holds  *holds
	holder holder
	memory *fairshare.Reservation[holder]
	// bytes is what it has counted against the ceilings.
	bytes int64
}

// open takes the place of a request, of which the holder may have up to limit.
func (h *holds) open(who holder, limit int, cost int64) (*hold, error) {
	if h.counts.Acquire(who.counted(), 0, limit) != nil {
		if who.calls {
			return nil, problem.New(http.StatusTooManyRequests, "you are at the limit of %d calls under way, your profile's openRequests; wait for some to end", limit)
		}
		return nil, problem.New(http.StatusTooManyRequests, "you are at the limit of %d requests under way, calls aside; wait for some to end", limit)
	}
	held := &hold{holds: h, holder: who, memory: h.memory.Reserve(who)}
	if err := held.grow(cost); err != nil {
		held.release()
		return nil, err
	}
	return held, nil
}

func (h *hold) grow(bytes int64) error {
	if !h.holds.ceilings.add(h.holder, bytes) {
		return h.holds.noRoom
	}
	if !h.memory.Hold(bytes) {
		h.holds.ceilings.add(h.holder, -bytes)
		return h.holds.noRoom
	}
	h.bytes += bytes
	return nil
}

func (h *hold) release() {
	h.memory.Release()
	h.holds.ceilings.add(h.holder, -h.bytes)
	h.holds.counts.Release(h.holder.counted(), 0)
}

// readAll makes room step by step as the bytes arrive, since announcing a length costs a sender nothing. The length
// only keeps the last step from being too large, and is unknown if below 0. With an error, it returns what it has read.
func (h *hold) readAll(source io.Reader, length int64) ([]byte, error) {
	var content []byte
	for {
		if room := int64(cap(content)); len(content) == cap(content) {
			size := room + max(room/2, firstChunk)
			if room <= length {
				// One byte more lets the read that finds the end do so without growing.
				size = min(size, length+1)
			}
			if err := h.grow(copies * (size - room)); err != nil {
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
