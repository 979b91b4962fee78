// Package forwarding is what the router and the console both do to a request that they pass on: they say whom it came
// from and what it was sent to, and keep what net/http would drop or re-encode.
package forwarding

import (
	"net"
	"net/http"
	"net/netip"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// maxConverted is how many addresses of X-Forwarded-For are repeated in Forwarded, where each takes more room.
const maxConverted = 16

// SetHeaders gives the outgoing header Forwarded and X-Forwarded-{For,Host,Proto}, which add this hop to what earlier
// proxies said in the incoming request. Nothing tells those from a caller, so only the last address is certain.
func SetHeaders(header http.Header, in *http.Request) {
	peer, _, _ := net.SplitHostPort(in.RemoteAddr)
	scheme := callersScheme(in.Header)
	// One array holds all the values, which saves allocations.
	values := []string{forwarded(in, peer, scheme), appendElement(in.Header["X-Forwarded-For"], peer), in.Host, scheme}
	header["Forwarded"] = values[0:1:1]
	header["X-Forwarded-For"] = values[1:2:2]
	header["X-Forwarded-Host"] = values[2:3:3]
	header["X-Forwarded-Proto"] = values[3:4:4]
	if earlier := in.Header["X-Forwarded-Host"]; earlier != nil {
		header["X-Forwarded-Host"] = earlier
	}
}

// callersScheme is what the first proxy said, or else this hop's own. It is always http or https, since it goes into links.
func callersScheme(header http.Header) string {
	scheme, _, _ := strings.Cut(header.Get("X-Forwarded-Proto"), ",")
	if scheme == "" {
		first, _, _ := strings.Cut(header.Get("Forwarded"), ",")
		for pair := range strings.SplitSeq(first, ";") {
			if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(strings.TrimSpace(name), "proto") {
				scheme = value
			}
		}
	}
	// Traefik says wss for a WebSocket.
	if scheme = strings.Trim(scheme, "\" \t"); strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "wss") {
		return "https"
	}
	return "http"
}

// forwarded returns the header of RFC 7239.
//
// Frameworks prefer it to X-Forwarded-*, and some read its first element and some its last. So each element of ours names
// the caller's scheme, and the addresses of proxies that wrote only X-Forwarded-For are converted, as section 7.4 advises.
func forwarded(in *http.Request, peer, scheme string) string {
	var text strings.Builder
	text.Grow(len(peer) + len(in.Host) + len(`for="[]";host="";proto=https`))
	// An open quotation would swallow what is appended to it.
	if earlier := strings.Join(in.Header["Forwarded"], ", "); earlier != "" && closesItsQuotes(earlier) {
		text.WriteString(earlier)
		text.WriteString(", ")
	} else if chain := strings.Join(in.Header["X-Forwarded-For"], ","); chain != "" {
		skipped := strings.Count(chain, ",") + 1 - maxConverted
		for address := range strings.SplitSeq(chain, ",") {
			skipped--
			if skipped >= 0 {
				continue
			}
			if text.Len() == 0 {
				writeElement(&text, strings.TrimSpace(address), in.Host, scheme)
			} else {
				writeElement(&text, strings.TrimSpace(address), "", scheme)
			}
			text.WriteString(", ")
		}
	}
	writeElement(&text, peer, in.Host, scheme)
	return text.String()
}

func writeElement(text *strings.Builder, client, host, scheme string) {
	address, err := netip.ParseAddr(client)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(client)
		address = withPort.Addr()
	}
	var room [len("ffff:") * 8]byte
	digits := address.WithZone("").AppendTo(room[:0])
	switch {
	case address.Is4():
		text.WriteString("for=")
		text.Write(digits)
	case address.Is6():
		text.WriteString(`for="[`)
		text.Write(digits)
		text.WriteString(`]"`)
	default:
		text.WriteString("for=unknown")
	}
	switch {
	// A header's name is a token too, and only a token may go without quotes.
	case httpguts.ValidHeaderFieldName(host):
		text.WriteString(";host=")
		text.WriteString(host)
	case host != "" && httpguts.ValidHostHeader(host):
		text.WriteString(`;host="`)
		text.WriteString(host)
		text.WriteString(`"`)
	}
	text.WriteString(";proto=")
	text.WriteString(scheme)
}

func closesItsQuotes(value string) bool {
	quoted := false
	for i := 0; i < len(value); i++ {
		switch {
		case value[i] == '"':
			quoted = !quoted
		case value[i] == '\\' && quoted:
			i++
		}
	}
	return !quoted
}

func appendElement(lines []string, element string) string {
	if len(lines) == 0 {
		return element
	}
	return strings.Join(lines, ", ") + ", " + element
}
