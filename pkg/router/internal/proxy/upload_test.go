package proxy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUploadHasEndedWithItsLastByte(t *testing.T) {
	c := &call{upload: upload{source: strings.NewReader("order"), unread: 5}}
	c.upload.pending.Store(true)
	for _, piece := range []struct {
		size      int
		uploading bool
	}{{3, true}, {2, false}} {
		n, _ := c.upload.Read(make([]byte, piece.size))
		assert.Equal(t, piece.size, n)
		assert.Equal(t, piece.uploading, c.IsUploading())
	}
}
