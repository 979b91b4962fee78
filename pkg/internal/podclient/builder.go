package podclient

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"strconv"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// CallBuilder sends one signed request to the builder of the pod with that address. The caller must bound what it reads
// of the body.
func CallBuilder(ctx context.Context, key keys.Pair, podIP, method, path string, body []byte) (*http.Response, error) {
	address := net.JoinHostPort(podIP, strconv.Itoa(wellknown.BuilderPort))
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return keys.Signer{Keys: key, Next: transport}.RoundTrip(request)
}
