package apiclient

import (
	"context"
	"io"
	"net/http"
)

type meterKey struct{}

// Meter returns a context whose requests tell count of each piece of their replies as it arrives. If that returns an
// error, the request fails with it.
func Meter(ctx context.Context, count func(bytes int64) error) context.Context {
	return context.WithValue(ctx, meterKey{}, count)
}

type meteredTransport struct{ next http.RoundTripper }

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if count, metered := request.Context().Value(meterKey{}).(func(int64) error); metered && err == nil {
		response.Body = meteredBody{response.Body, count}
	}
	return response, err
}

type meteredBody struct {
	io.ReadCloser
	count func(int64) error
}

func (b meteredBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if refusal := b.count(int64(n)); refusal != nil {
		return 0, refusal
	}
	return n, err
}
