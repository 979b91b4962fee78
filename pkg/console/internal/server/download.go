package server

import (
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	zipType    = "application/zip"
	copyBuffer = 32 << 10
)

// Download is a handler's result that is sent as a zip, in constant memory.
type Download struct {
	Filename string
	// Size is unknown if it is negative.
	Size int64
	// Content is closed when it has been sent.
	Content io.ReadCloser
}

func (s *Server) serveDownload(w http.ResponseWriter, r *Request, handler Handler) error {
	release, err := s.guard.Limiter.AcquireDownloadSlot(r.ctx, r.lane)
	if err != nil {
		return err
	}
	defer release()
	if err := r.Reservation.Grow(copyBuffer); err != nil {
		return err
	}
	out, err := handler.serve(s.document.Components.Schemas, r)
	if err != nil {
		return err
	}
	result := replyOf(out)
	download, _ := result.Body.(Download)
	defer download.Content.Close()

	result.setETag(w)
	if download.Size >= 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(download.Size, 10))
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": download.Filename}))
	setContentType(w, zipType)
	if _, err := io.CopyBuffer(stallWriter{w}, download.Content, make([]byte, copyBuffer)); err != nil {
		// The status has been sent, so only a broken connection can tell the caller that the file is not whole.
		panic(http.ErrAbortHandler)
	}
	return nil
}

// stallWriter gives up on a caller who stops reading, but not on one who reads slowly.
type stallWriter struct{ to http.ResponseWriter }

func (w stallWriter) Write(content []byte) (written int, err error) {
	for chunk := range slices.Chunk(content, copyBuffer) {
		_ = http.NewResponseController(w.to).SetWriteDeadline(time.Now().Add(stallTimeout))
		n, err := w.to.Write(chunk)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
