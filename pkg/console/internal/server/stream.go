package server

import (
	"context"
	"io"
	"mime"
	"net/http"
)

// The media types of streams.
const (
	NDJSON = "application/x-ndjson"
	CSV    = "text/csv"
)

// Stream is a reply that is sent piece by piece, with the media type of [Operation.Streams]. It takes no reply slot.
type Stream struct {
	// Filename, if set, makes a browser save it.
	Filename string
	// Send writes all of it. An error before its first write is answered like any other.
	Send func(context.Context, io.Writer) error
}

func serveStream(w http.ResponseWriter, r *Request, mediaType string, stream *Stream) error {
	out := &streamWriter{to: w, mediaType: mediaType, filename: stream.Filename}
	err := stream.Send(r.ctx, out)
	if err != nil && out.begun {
		// The status has been sent, so only a broken connection can tell the caller that the reply is not whole.
		panic(http.ErrAbortHandler)
	}
	return err
}

// streamWriter sends each write at once, and the headers with the first.
type streamWriter struct {
	to                  http.ResponseWriter
	mediaType, filename string
	begun               bool
}

func (w *streamWriter) Write(content []byte) (int, error) {
	if !w.begun {
		w.begun = true
		setContentType(w.to, w.mediaType+"; charset=utf-8")
		// An Ingress of nginx would otherwise hold the pieces back.
		w.to.Header().Set("X-Accel-Buffering", "no")
		if w.filename != "" {
			w.to.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": w.filename}))
		}
	}
	written, err := stallWriter{w.to}.Write(content)
	if err != nil {
		return written, err
	}
	return written, http.NewResponseController(w.to).Flush()
}
