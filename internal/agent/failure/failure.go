// Package failure makes the agent's typed errors, and keeps their messages fit to show to a tenant.
package failure

import (
	"encoding/json"
	"errors"
	"fmt"
	"sort"
	"strings"
	"syscall"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// cutMark ends a message that was too long.
const cutMark = " [...]"

// New returns an error with that code. It keeps the code when it is wrapped.
func New(code agentapi.Code, format string, values ...any) error {
	return &agentapi.Error{Code: code, Message: fmt.Sprintf(format, values...)}
}

// IsTyped reports whether err has a code already.
func IsTyped(err error) bool {
	return errors.As(err, new(*agentapi.Error))
}

// Report returns err as it leaves the agent: with a code, and with a message so short that the whole is at most
// maxBytes of JSON.
func Report(err error, maxBytes int) *agentapi.Error {
	report := &agentapi.Error{Code: agentapi.Internal, Message: printable(err.Error())}
	if typed, ok := errors.AsType[*agentapi.Error](err); ok {
		report.Code = typed.Code
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		report.Message = "the pod's volume is full: " + report.Message
	}

	// JSON takes up to six bytes for one, so the length is found by trying.
	fits := func(message string) bool {
		encoded, _ := json.Marshal(agentapi.Error{Code: report.Code, Message: message})
		return len(encoded) <= maxBytes
	}
	if whole := report.Message; !fits(whole) {
		tooLong := sort.Search(min(len(whole), maxBytes), func(length int) bool { return !fits(cut(whole, length)) })
		report.Message = cut(whole, max(tooLong-1, 0))
	}
	return report
}

// cut shortens a text to at most that many bytes, between two characters, and marks it.
func cut(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + cutMark
}

// Size is a number of bytes for a message.
func Size(bytes int64) string {
	if bytes >= 1<<20 && bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
