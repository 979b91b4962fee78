package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// appendLine adds a line that the call with that request ID has printed, and a newline.
func appendLine(to []byte, requestID string, line []byte) []byte {
	switch {
	case requestID == "":
		to = append(to, line...)
	case isJSONObject(line):
		to = appendWithMember(to, requestID, line)
	default:
		to = append(appendPrefix(to, requestID), line...)
	}
	return append(to, '\n')
}

// appendPrefix encodes whatever would let a caller's ID pass for another, or for a part of the line.
func appendPrefix(to []byte, requestID string) []byte {
	const plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._:/+=@-"
	to = append(to, '[')
	for _, b := range []byte(requestID) {
		if strings.IndexByte(plain, b) >= 0 {
			to = append(to, b)
		} else {
			to = fmt.Appendf(to, "%%%02X", b)
		}
	}
	return append(to, "] "...)
}

func isJSONObject(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) && json.Valid(line)
}

// appendWithMember leaves the rest of the object's text as it is.
func appendWithMember(to []byte, requestID string, object []byte) []byte {
	var members map[string]json.RawMessage
	if bytes.Contains(object, []byte(`"requestId"`)) && json.Unmarshal(object, &members) == nil && members["requestId"] != nil {
		return append(to, object...)
	}
	indent, rest, _ := bytes.Cut(object, []byte("{"))
	quoted, _ := json.Marshal(requestID) // Any string can be encoded.
	to = fmt.Appendf(to, `%s{"requestId":%s`, indent, quoted)
	if bytes.TrimSpace(rest)[0] != '}' {
		to = append(to, ',')
	}
	return append(to, rest...)
}
