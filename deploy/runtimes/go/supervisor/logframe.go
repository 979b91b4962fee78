package main

import (
	"bytes"
	"strconv"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/gobuild/serve"
)

// piece is the text of a frame, or what lies between frames.
type piece struct {
	text   []byte
	framed bool
	// key is that of the frame's call.
	key string
}

// nextPiece takes a piece off the start of the data. It is not complete if the data end within what may be a frame.
func nextPiece(data []byte, mark string) (p piece, rest []byte, complete bool) {
	afterMark, marked := bytes.CutPrefix(data, []byte(mark))
	if !marked && bytes.HasPrefix([]byte(mark), data) {
		return piece{}, data, false
	}
	if marked {
		head, body, headEnded := bytes.Cut(afterMark, []byte("\n"))
		key, digits, _ := bytes.Cut(head, []byte(" "))
		length, err := strconv.ParseUint(string(digits), 10, 16)
		wellFormed := headEnded && err == nil && length <= serve.MaxFrame
		if wellFormed && len(body) >= int(length) {
			return piece{text: body[:length], framed: true, key: string(key)}, body[length:], true
		}
		if wellFormed || (!headEnded && len(data) < serve.MaxFrame) {
			return piece{}, data, false
		}
	}
	if next := bytes.IndexByte(data[1:], mark[0]); next >= 0 {
		return piece{text: data[:1+next]}, data[1+next:], true
	}
	return piece{text: data}, nil, true
}
