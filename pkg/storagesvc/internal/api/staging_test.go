package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

func TestAFloodOfUploadsTakesOnlyTheBufferAndItsSendersShare(t *testing.T) {
	const maxUpload = 1 << 30
	l, space := newStagingLimiter(maxUpload), store.Space{Size: 8 * maxUpload, Free: 8 * maxUpload}
	var held []*reservation
	stage := func(presented *ticket, bytes int64) error {
		r, err := l.reserve(presented, space)
		if err != nil {
			return err
		}
		held = append(held, r)
		return r.grow(bytes)
	}
	stageAs := func(sender string, bytes int64) error { return stage(&ticket{sender: sender, size: bytes}, bytes) }

	require.NoError(t, stage(nil, maxUpload))
	require.ErrorIs(t, stage(nil, 1), errNoRoom)
	require.NoError(t, stageAs("flood", maxUpload))
	require.ErrorContains(t, stageAs("flood", 1), "a namespace's uploads under way may hold 1Gi")
	require.NoError(t, stageAs("b", maxUpload))
	require.NoError(t, stageAs("c", maxUpload))
	require.ErrorContains(t, stageAs("d", minTicketedBytes+1), "all uploads under way may hold 3Gi")
	for range maxUploadsPerSender {
		require.NoError(t, stageAs("d", minTicketedBytes/maxUploadsPerSender))
	}
	require.ErrorContains(t, stageAs("d", 0), "32 uploads")

	for _, r := range held {
		r.release()
	}
	assert.Equal(t, newStagingLimiter(maxUpload), l)

	space = store.Space{Size: 100, Free: 40}
	require.ErrorIs(t, stage(nil, 11), errNoRoom, "the buffer is a quarter of a small volume's free space")
}

func TestAnAddressesUploadsAreBounded(t *testing.T) {
	l := newStagingLimiter(1)
	var leave func()
	for range maxUploadsPerAddress {
		var err error
		leave, err = l.enter("a")
		require.NoError(t, err)
	}
	_, err := l.enter("a")
	require.ErrorContains(t, err, "32 uploads")
	leave()
	_, err = l.enter("a")
	require.NoError(t, err)
}

func TestATicketHoldsForItsSenderSizeAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := ticketIssuer{master: keys.Pair{Current: []byte("master")}}
		given := ticket{sender: "team-a", size: 7}
		var redirect *refusal
		require.ErrorAs(t, s.sendAgain(given), &redirect)
		read := func(query string, size int64) *ticket {
			return s.ticketOf(httptest.NewRequestWithContext(t.Context(), http.MethodPost, archivePath+query, nil), size)
		}
		assert.Equal(t, &given, read(redirect.location, 7))
		assert.Nil(t, read(redirect.location, 8))
		assert.Nil(t, read(strings.Replace(redirect.location, "team-a", "team-b", 1), 7))
		assert.Nil(t, read("", 7))
		time.Sleep(ticketTTL + time.Second)
		assert.Nil(t, read(redirect.location, 7))
	})
}
