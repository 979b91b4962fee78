package usage

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

type listFunc func() (*fv1.PackageList, error)

func (f listFunc) List(context.Context, metav1.ListOptions) (*fv1.PackageList, error) { return f() }

func TestGracePeriodMustBeUnbroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		volume, err := store.OpenVolume(t.TempDir())
		require.NoError(t, err)
		defer volume.Close()
		upload, err := volume.Stage()
		require.NoError(t, err)
		defer upload.Close()
		archive, err := upload.Commit(t.Context(), "team-a")
		require.NoError(t, err)

		rounds := make(chan string)
		go Pruner{Store: volume, Interval: time.Hour, Log: logr.Discard(), Packages: listFunc(func() (*fv1.PackageList, error) {
			switch <-rounds {
			case "used":
				return &fv1.PackageList{Items: []fv1.Package{{Spec: fv1.PackageSpec{Source: fv1.Archive{URL: "/v1/archive?id=" + archive.ID}}}}}, nil
			case "unused":
				return &fv1.PackageList{}, nil
			}
			return nil, errors.New("unavailable")
		})}.Run(t.Context())
		existsAfter := func(round string) bool {
			rounds <- round
			synctest.Wait()
			_, err := volume.Stat(t.Context(), archive.ID)
			return err == nil
		}

		for _, round := range []string{"unused", "used", "unused", "failed", "unused"} {
			require.True(t, existsAfter(round))
		}
		since := time.Now()
		assert.False(t, existsAfter("unused"))
		assert.Equal(t, time.Hour, time.Since(since))
	})
}

func TestNamesIn(t *testing.T) {
	for _, address := range []string{
		"http://storagesvc.fission/v1/archive?id=%2Ffission%2Ffission-functions%2F_tenant_%2Fa%2Fname",
		"http://127.0.0.1:4711/v1/archive?broken=%zz&id=name#part",
		"https://bucket.s3.amazonaws.com/sub/dir/name",
		"https://s3.example/bucket/sub%2Fname?X-Amz-Signature=abc",
		"http://[broken/v1/archive?id=name",
	} {
		assert.Contains(t, namesIn(address), "name", address)
	}
	assert.Empty(t, namesIn(""))
}
