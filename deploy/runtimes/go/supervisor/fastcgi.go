package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// The kinds of FastCGI record that a responder's client meets.
const (
	beginRecord  = 1
	endRecord    = 3
	paramsRecord = 4
	stdinRecord  = 5
	stdoutRecord = 6
)

var errLongHeader = errors.New("a request's URL and each of its headers must be under 64 KiB")

func appendRecord(to []byte, kind byte, content []byte) []byte {
	const version, requestID = 1, 1
	to = append(to, version, kind, 0, requestID, byte(len(content)>>8), byte(len(content)), 0, 0)
	return append(to, content...)
}

// requestHead encodes all that comes before the body. PHP cannot read a variable that spans records.
func requestHead(variables map[string]string) ([]byte, error) {
	const responderRole, longLength = 1, 1 << 31
	head := appendRecord(nil, beginRecord, []byte{0, responderRole, 0, 0, 0, 0, 0, 0})
	pairs := make([]byte, 0, 2048)
	for name, value := range variables {
		size := 8 + len(name) + len(value)
		if size > math.MaxUint16 {
			return nil, errLongHeader
		}
		if len(pairs)+size > math.MaxUint16 {
			head = appendRecord(head, paramsRecord, pairs)
			pairs = nil
		}
		pairs = binary.BigEndian.AppendUint32(pairs, longLength|uint32(len(name)))
		pairs = binary.BigEndian.AppendUint32(pairs, longLength|uint32(len(value)))
		pairs = append(append(pairs, name...), value...)
	}
	return appendRecord(appendRecord(head, paramsRecord, pairs), paramsRecord, nil), nil
}

// sendRequest sends each body as a stream of its own.
func sendRequest(conn io.Writer, head []byte, bodies []io.Reader) error {
	if _, err := conn.Write(head); err != nil {
		return err
	}
	for _, body := range bodies {
		if err := sendBody(conn, body); err != nil {
			return err
		}
	}
	return nil
}

func sendBody(conn io.Writer, body io.Reader) error {
	for {
		// The last piece is empty, which ends the stream.
		piece, err := io.ReadAll(io.LimitReader(body, 32<<10))
		if err != nil {
			return err
		}
		if _, err := conn.Write(appendRecord(nil, stdinRecord, piece)); err != nil || len(piece) == 0 {
			return err
		}
	}
}

// output reads an application's standard output. Our workers send no standard error this way.
// A connection that closes before the end record is an error, which is how a worker cuts a response off.
type output struct {
	records *bufio.Reader
	unread  []byte
	ended   bool
}

func (o *output) Read(p []byte) (int, error) {
	for len(o.unread) == 0 {
		if o.ended {
			return 0, io.EOF
		}
		if err := o.readRecord(); errors.Is(err, io.EOF) {
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
	}
	n := copy(p, o.unread)
	o.unread = o.unread[n:]
	return n, nil
}

// hasArrived reports whether the end record is among the bytes that have been received, so that no Read will wait.
func (o *output) hasArrived() bool {
	received, _ := o.records.Peek(o.records.Buffered())
	for len(received) >= 8 && received[1] != endRecord {
		length := 8 + int(binary.BigEndian.Uint16(received[4:])) + int(received[6])
		received = received[min(length, len(received)):]
	}
	return o.ended || len(received) >= 8
}

func (o *output) readRecord() error {
	var header [8]byte
	if _, err := io.ReadFull(o.records, header[:]); err != nil {
		return err
	}
	kind, length, padding := header[1], int(binary.BigEndian.Uint16(header[4:])), int(header[6])
	content := make([]byte, length+padding)
	if _, err := io.ReadFull(o.records, content); err != nil {
		return err
	}
	switch kind {
	case stdoutRecord:
		o.unread = content[:length]
	case endRecord:
		o.ended = true
	}
	return nil
}
