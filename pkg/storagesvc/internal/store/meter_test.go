package store

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheGaugesFollowAnArchiveThatIsSetAsideWithoutAListing(t *testing.T) {
	volume, err := OpenVolume(t.TempDir())
	require.NoError(t, err)
	defer volume.Close()
	ctx, registry := t.Context(), prometheus.NewRegistry()
	store := Metered(volume, registry, slices.Values([]string{"a"}))
	_, err = store.List(ctx)
	require.NoError(t, err)
	upload, err := store.Stage()
	require.NoError(t, err)
	defer upload.Close()
	_, err = upload.Write([]byte("code"))
	require.NoError(t, err)
	archive, err := upload.Commit(ctx, "a")
	require.NoError(t, err)

	assertAfter := func(err error, stored, setAside float64) {
		t.Helper()
		require.NoError(t, err)
		families, err := registry.Gather()
		require.NoError(t, err)
		gauges := map[string]float64{}
		for _, family := range families {
			gauges[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
		}
		assert.Subset(t, gauges, map[string]float64{"fission_tenant_stored_bytes": stored, "fission_archive_set_aside_bytes": setAside})
	}
	mark, marked := SetAsideBy("ours", time.Now()), archive
	marked.Marks = []Mark{mark}
	assertAfter(store.Mark(ctx, archive, UsedBy("ours")), 4, 0)
	assertAfter(store.Mark(ctx, archive, mark), 0, 4)
	assertAfter(store.Unmark(ctx, marked, mark), 4, 0)
	assertAfter(store.Mark(ctx, archive, mark), 0, 4)
	assertAfter(store.Delete(ctx, marked), 0, 0)
}
