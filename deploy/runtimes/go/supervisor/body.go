package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
)

const (
	maxBody         = 1<<30 - 1
	maxBodyInMemory = 512 << 10
)

// storedBody is a request's whole body, which can be read more than once.
type storedBody struct {
	io.ReaderAt
	length int64
}

// receive reads the whole body, into memory or, if it is large, into a temporary file.
func receive(w http.ResponseWriter, r *http.Request) (storedBody, error) {
	if r.ContentLength == 0 {
		return storedBody{ReaderAt: bytes.NewReader(nil)}, nil
	}
	if r.ContentLength > maxBody {
		return storedBody{}, &http.MaxBytesError{Limit: maxBody}
	}
	body := http.MaxBytesReader(w, r.Body, maxBody)
	start, err := io.ReadAll(io.LimitReader(body, maxBodyInMemory+1))
	if err != nil || len(start) <= maxBodyInMemory {
		return storedBody{bytes.NewReader(start), int64(len(start))}, err
	}
	file, err := os.CreateTemp("", "body")
	if err != nil {
		return storedBody{}, err
	}
	unlinkErr := os.Remove(file.Name())
	length, copyErr := io.Copy(file, io.MultiReader(bytes.NewReader(start), body))
	if err := errors.Join(unlinkErr, copyErr); err != nil {
		return storedBody{}, errors.Join(err, file.Close())
	}
	return storedBody{file, length}, nil
}

func (b storedBody) open() *io.SectionReader { return io.NewSectionReader(b, 0, b.length) }

func (b storedBody) discard() {
	if file, ok := b.ReaderAt.(*os.File); ok {
		_ = file.Close()
	}
}
