package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const (
	sizeHeader = "X-File-Size"
	fileField  = "uploadfile"
	// formOverhead is the room for all of the form but the file.
	formOverhead = 64 << 10

	stallTimeout  = 30 * time.Second
	uploadTimeout = 30 * time.Minute
)

// upload stages the file while it hashes the body, and commits it once the signature proves valid. [stagingLimiter]
// explains the tickets.
func (s *server) upload(w http.ResponseWriter, r *http.Request, signed signature) error {
	size, err := strconv.ParseInt(r.Header.Get(sizeHeader), 10, 64)
	switch {
	case size > s.MaxUpload, r.ContentLength > s.MaxUpload+formOverhead:
		return refuse(http.StatusRequestEntityTooLarge, "the archive is larger than the limit of %s (STORAGE_MAX_UPLOAD_SIZE)",
			resource.NewQuantity(s.MaxUpload, resource.BinarySI))
	case err != nil, size < 0:
		return refuse(http.StatusBadRequest, "the header %s must hold the archive's size", sizeHeader)
	}

	digest := sha256.New()
	control := http.NewResponseController(w)
	limited := &deadlineReader{Reader: http.MaxBytesReader(w, r.Body, size+formOverhead), control: control, end: time.Now().Add(uploadTimeout)}
	body := io.TeeReader(limited, digest)
	file, err := filePart(r, body)
	if err != nil {
		return err
	}

	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	leave, err := s.staging.enter(address)
	if err != nil {
		return err
	}
	defer leave()
	presented := s.tickets.ticketOf(r, size)
	buffered, err := s.newBuffer(presented)
	if err != nil {
		return err
	}
	defer buffered.close()
	if presented != nil {
		connlimit.Accept(r.Context())
	}

	received, err := io.Copy(buffered, io.LimitReader(file, size+1))
	if err == nil && received != size {
		err = refuse(http.StatusBadRequest, "the archive does not have the size that %s gives", sizeHeader)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, body)
	}
	if err != nil {
		return uploadError(err)
	}
	// net/http goes on reading the connection, to notice a caller who leaves, and would take a deadline for that.
	_ = control.SetReadDeadline(time.Time{})

	who, err := s.identify(signed, digest.Sum(nil))
	if err != nil {
		return err
	}
	switch {
	case presented != nil && presented.sender != who.namespace:
		return unauthorized("the ticket was given to another key")
	case buffered.dropped():
		return s.quota.withRoom(r.Context(), who.namespace, size, func([]store.Archive) error {
			return s.tickets.sendAgain(ticket{sender: who.namespace, size: size})
		})
	}
	return s.commit(r.Context(), w, who, buffered.staged, size)
}

// commit stores an upload whose signature holds, if its namespace has room for it.
func (s *server) commit(ctx context.Context, w http.ResponseWriter, who caller, staged store.Upload, size int64) error {
	marks := s.access.marksFor(ctx, who)
	return s.quota.withRoom(ctx, who.namespace, size, func(evictions []store.Archive) error {
		archive, err := staged.Commit(ctx, who.namespace, marks...)
		if err != nil {
			return err
		}
		// Eviction comes last, so that an upload that cannot be stored costs no archive.
		if err := s.quota.evict(ctx, who.namespace, evictions); err != nil {
			// The new archive would leave the tenant above its share.
			return errors.Join(err, s.Store.Delete(context.WithoutCancel(ctx), archive))
		}
		if who.namespace == "" {
			s.OwnerFinder.Add(archive)
		}
		sendJSON(w, map[string]string{"id": archive.ID})
		return nil
	})
}

// filePart returns the archive's part of the form, which it reads from body and not from the request.
func filePart(r *http.Request, body io.Reader) (*multipart.Part, error) {
	hashed := &http.Request{Header: r.Header, Body: io.NopCloser(body)}
	form, err := hashed.MultipartReader()
	for err == nil {
		var part *multipart.Part
		part, err = form.NextRawPart()
		if err == nil && part.FormName() == fileField {
			return part, nil
		}
	}
	return nil, refuse(http.StatusBadRequest, "the body is no multipart form with the field %s", fileField)
}

// uploadError turns an error while reading an upload into the caller's mistake, unless it came from the staged file.
func uploadError(err error) error {
	switch {
	case errors.As(err, new(*refusal)), errors.As(err, new(*fs.PathError)):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "an upload may stall for %s and take %s", stallTimeout, uploadTimeout)
	}
	return refuse(http.StatusBadRequest, "the form is cut short, or holds more than the archive")
}

// deadlineReader fails when the caller stalls, or is not done by the end.
type deadlineReader struct {
	io.Reader
	control *http.ResponseController
	end     time.Time
}

func (p *deadlineReader) Read(buffer []byte) (int, error) {
	if err := p.control.SetReadDeadline(time.Now().Add(min(stallTimeout, time.Until(p.end)))); err != nil {
		return 0, err
	}
	return p.Reader.Read(buffer)
}
