package api

import (
	"errors"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

// buffer stages an upload within the limiter's bounds. If an upload without a ticket runs out of room, the buffer
// drops it and takes the rest without an error, so that its signature can still be checked.
type buffer struct {
	hasTicket bool
	// Both are nil once the upload is dropped.
	reservation *reservation
	staged      store.Upload
}

func (s *server) newBuffer(t *ticket) (*buffer, error) {
	space, err := s.Store.StagingSpace()
	if err != nil {
		return nil, err
	}
	b := &buffer{hasTicket: t != nil}
	b.reservation, err = s.staging.reserve(t, space)
	if err == nil {
		b.staged, err = s.Store.Stage()
	}
	return b, b.dropOn(err)
}

func (b *buffer) Write(p []byte) (int, error) {
	if b.dropped() {
		return len(p), nil
	}
	err := b.reservation.grow(int64(len(p)))
	if err == nil {
		_, err = b.staged.Write(p)
	}
	if err := b.dropOn(err); err != nil {
		return 0, err
	}
	return len(p), nil
}

// dropOn drops the upload after any error, and returns the error unless a ticket may help.
func (b *buffer) dropOn(err error) error {
	if err == nil {
		return nil
	}
	b.close()
	if !b.hasTicket && (errors.Is(err, errNoRoom) || isFull(err)) {
		return nil
	}
	return err
}

func (b *buffer) dropped() bool { return b.staged == nil }

func (b *buffer) close() {
	if b.staged != nil {
		_ = b.staged.Close()
	}
	if b.reservation != nil {
		b.reservation.release()
	}
	b.staged, b.reservation = nil, nil
}
