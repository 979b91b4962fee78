package calls

import "sync"

// bufferSize is a quarter of the reverse proxy's own, since each reply that is being relayed holds one.
const bufferSize = 8 << 10

// buffers is an [httputil.BufferPool].
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	reused, ok := b.pool.Get().(*[]byte)
	if !ok {
		return make([]byte, bufferSize)
	}
	return *reused
}

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }
