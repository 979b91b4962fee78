package keys_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

func TestAReplacedKeyWorksForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ring := keys.NewRing(master("first", ""))
		assert.False(t, ring.Set(master("first", "")))
		assert.True(t, ring.Set(master("second", "")))
		assert.Equal(t, master("second", "first"), ring.Now())
		assert.Equal(t, master("second", ""), ring.Configured())
		time.Sleep(keys.ReplacedKeyLifetime)
		assert.Equal(t, master("second", ""), ring.Now())
	})
}

func TestAnOldKeyWorksUntilTheOperatorWithdrawsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ring := keys.NewRing(master("first", ""))
		ring.Set(master("second", "first"))
		time.Sleep(2 * keys.ReplacedKeyLifetime)
		assert.Equal(t, master("second", "first"), ring.Now())

		ring.Set(master("third", "second"))
		assert.True(t, ring.Set(master("third", "")))
		assert.Equal(t, master("third", ""), ring.Now(), "at once")
	})
}

func TestACallSucceedsWhicheverSideHearsOfANewKeyFirst(t *testing.T) {
	for _, signerFirst := range []bool{true, false} {
		signer, receiver := keys.NewRing(master("first", "")), keys.NewRing(master("first", ""))
		var calls atomic.Int64
		server := httptest.NewServer(keys.Verify(receiver, 1024, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			w.Header().Set("Relayed", "yes")
			// What is behind the receiver refuses the call, which is no reason to repeat it.
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.Copy(w, r.Body)
		})))
		defer server.Close()
		client := http.Client{Transport: keys.Signer{
			Keys: signer, Next: server.Client().Transport, Relayed: func(r *http.Response) bool { return r.Header.Get("Relayed") != "" },
		}}

		order := []*keys.Ring{receiver, signer}
		if signerFirst {
			order = []*keys.Ring{signer, receiver}
		}
		for _, ring := range order {
			ring.Set(master("second", ""))
			response, err := client.Post(server.URL, "text/plain", strings.NewReader("body"))
			require.NoError(t, err)
			echoed, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, "body", string(echoed))
			assert.EqualValues(t, 1, calls.Swap(0))
		}
	}
}
