package proxy

import (
	"log"
	"net/http"
	"net/http/httputil"
	"sync"
)

const bufferSize = 32 << 10

// relay connects the hooks of an [httputil.ReverseProxy] to one call at a time. The hooks are closures, which would
// cost each call several allocations, so relays are reused. They run only within ServeHTTP.
type relay struct {
	proxy httputil.ReverseProxy
	call  *call
}

func newRelay(buffers httputil.BufferPool, errorLog *log.Logger) *relay {
	r := &relay{}
	r.proxy = httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { r.call.rewrite(request.In, request.Out) },
		Transport: r,
		ModifyResponse: func(response *http.Response) error {
			r.call.respond(response)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { r.call.failWith(err) },
		BufferPool:   buffers,
		ErrorLog:     errorLog,
	}
	return r
}

func (r *relay) RoundTrip(out *http.Request) (*http.Response, error) { return r.call.send(out) }

// serve sends the call's request to a pod, and copies the response to the client.
func (r *relay) serve(c *call) {
	r.call = c
	defer func() { r.call = nil }()
	r.proxy.FlushInterval = 0
	if c.version.streaming {
		r.proxy.FlushInterval = -1
	}
	r.proxy.ServeHTTP(c.writer, c.request.WithContext(c.ctx))
}

// buffers are those through which responses are copied.
type buffers struct {
	free sync.Pool
}

func (b *buffers) Get() []byte {
	if buffer, ok := b.free.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.free.Put((*[bufferSize]byte)(buffer)) }
