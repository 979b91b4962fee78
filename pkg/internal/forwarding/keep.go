package forwarding

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// SentPath returns the path with the escapes that it was sent with. Bytes that no URL may hold, such as a '|', are
// escaped too. Given one of those, [url.URL.EscapedPath] would encode the decoded path anew, and so turn %2F into a slash.
func SentPath(u *url.URL) string {
	escaped := u.EscapedPath()
	if u.RawPath == "" || u.RawPath == escaped {
		return escaped
	}
	var sent strings.Builder
	for _, c := range []byte(u.RawPath) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~!$&'()*+,;=:@/[]%", c) >= 0 {
			sent.WriteByte(c)
		} else {
			fmt.Fprintf(&sent, "%%%02X", c)
		}
	}
	return sent.String()
}

// KeepEmptyLength keeps an incoming "Content-Length: 0" in the outgoing header. net/http writes it for three methods, and
// for all others leaves out the header under its canonical name.
func KeepEmptyLength(header http.Header, in *http.Request) {
	switch in.Method {
	case http.MethodPost, http.MethodPut, http.MethodPatch:
	default:
		if length := in.Header["Content-Length"]; in.ContentLength == 0 && length != nil {
			header["content-length"] = length
		}
	}
}

// KeepUntyped keeps net/http from guessing a Content-Type for a response that has none.
func KeepUntyped(w http.ResponseWriter, response *http.Response) {
	if response.Header["Content-Type"] == nil {
		w.Header()["Content-Type"] = nil
	}
}
