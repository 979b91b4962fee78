package api

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const dialTimeout = 15 * time.Second

// ParseAddress returns the origin of any address of the console, such as one from a browser. The scheme is by default https.
// Logins are saved by origin, so each has one spelling.
func ParseAddress(given string) (string, error) {
	given = strings.TrimSpace(given)
	if !strings.Contains(given, "://") {
		given = "https://" + given
	}
	address, err := url.Parse(given)
	if err != nil || address.Hostname() == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		// It is not quoted, since it may be a token in the wrong place.
		return "", failure.New(failure.Invalid, "write the console's address like https://console.example.com")
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort), nil
}

// IsUnencrypted reports whether a token for the origin would cross a network in the clear.
func IsUnencrypted(origin string) bool {
	address, err := url.Parse(origin)
	if err != nil || address.Scheme != "http" || address.Hostname() == "localhost" {
		return false
	}
	ip, err := netip.ParseAddr(address.Hostname())
	return err != nil || !ip.IsLoopback()
}

// NewTransport trusts the system's certificate authorities, and those in the file if one is named. It goes by HTTPS_PROXY.
func NewTransport(caFile string) (http.RoundTripper, error) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout, IdleConnTimeout: 20 * time.Second, ForceAttemptHTTP2: true,
	}
	if caFile == "" {
		return transport, nil
	}
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, failure.New(failure.Invalid, "reading the certificate authority: %w", err)
	}
	trusted, err := x509.SystemCertPool()
	if err != nil {
		trusted = x509.NewCertPool()
	}
	if !trusted.AppendCertsFromPEM(certificates) {
		return nil, failure.New(failure.Invalid, "%s holds no certificate in PEM, which begins with -----BEGIN CERTIFICATE-----", caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12}
	return transport, nil
}
