package logs

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"time"
)

const (
	// maxLineBytes of a line are kept.
	maxLineBytes = 64 << 10
	// maxReadBytes of one line are read at most. Without a bound, output with no newline would never meet a limit.
	maxReadBytes = 2 << 20
	// maxClockSkew is how far a node's clock may be ahead of ours.
	maxClockSkew = time.Hour
)

var errEndlessLine = errors.New("the line has no end")

// stream reads the lines of a log that has timestamps.
type stream struct {
	reader *bufio.Reader
	line   []byte
	// last is the position of the line before.
	last time.Time
}

// rawLine is one line as the node has it.
type rawLine struct {
	// position is the line's time, raised where needed to a microsecond after that of the line before it. Lines can
	// share a time, and those of stdout and stderr can be out of order. Each reading of a log that begins a second earlier
	// gives a line the same position, so one number says which lines have been stored.
	position time.Time
	text     string
	// dropped is how many bytes of it are not in the text.
	dropped int
}

func newStream(log io.Reader) *stream { return &stream{reader: bufio.NewReader(log)} }

// next returns io.EOF at the log's end. With errEndlessLine it returns the line's beginning, and the stream cannot go on.
func (s *stream) next() (rawLine, error) {
	for {
		dropped, err := s.readLine()
		if err != nil && !errors.Is(err, errEndlessLine) {
			return rawLine{}, err
		}
		stamp, text, _ := strings.Cut(string(s.line), " ")
		// What has no time is the kubelet's own message, or the rest of a line that began before the reading did.
		at, timeErr := time.Parse(time.RFC3339Nano, stamp)
		if timeErr != nil || time.Until(at) > maxClockSkew {
			if err != nil {
				return rawLine{}, io.ErrUnexpectedEOF
			}
			continue
		}
		s.last = after(s.last, at.UTC().Truncate(time.Microsecond))
		return rawLine{position: s.last, text: strings.TrimRight(text, "\r\n"), dropped: dropped}, err
	}
}

// readLine also takes a last line that has no newline, as after a kill. If the stream broke, that line is read again later.
func (s *stream) readLine() (dropped int, err error) {
	s.line = s.line[:0]
	for dropped < maxReadBytes {
		part, err := s.reader.ReadSlice('\n')
		kept := min(len(part), maxLineBytes-len(s.line))
		s.line = append(s.line, part[:kept]...)
		dropped += len(bytes.TrimSuffix(part[kept:], []byte("\n")))
		switch {
		case errors.Is(err, io.EOF) && len(s.line) > 0:
			return dropped, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return dropped, err
		}
	}
	return dropped, errEndlessLine
}

// after returns wanted, or else the first position after last.
func after(last, wanted time.Time) time.Time {
	if wanted.After(last) {
		return wanted
	}
	return last.Add(time.Microsecond)
}
