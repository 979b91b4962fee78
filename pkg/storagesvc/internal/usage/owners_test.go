package usage

import (
	"context"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

func TestAPackageAfterTheUpgradeTakesNoArchiveThatOthersStored(t *testing.T) {
	for name, c := range map[string]struct {
		scope, user string
		marks       []store.Mark
		used        bool
	}{
		"stock Fission's":               {user: "a"},
		"another install's upload":      {user: "a", marks: []store.Mark{store.UsedBy("theirs"), store.UploadedTo("theirs")}},
		"another namespace's":           {user: "a", marks: []store.Mark{store.OwnedBy("b", "theirs-1")}},
		"a namesake's":                  {scope: "a", user: "a", marks: []store.Mark{store.OwnedBy("a", "theirs-1")}},
		"one that a static tenant uses": {user: "static", used: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDisk(t)
				in, archive := newInstall(t, "ours", d), d.put(t, c.scope, c.marks...)
				in.pass(time.Hour)
				in.refer(c.user, archive)
				in.pass(time.Hour)
				archive, err := d.Stat(t.Context(), archive.ID)
				require.NoError(t, err)
				assert.False(t, Owns(in.namespace(c.user), archive))
				assert.Equal(t, c.used, in.Trash.Manages(archive))
			})
		})
	}
}

// unlisted is a store whose archives are all in an earlier subdirectory.
type unlisted struct {
	store.Store
	// markErr refuses the marks of archives, but not those of the store.
	markErr, statErr error
}

func (*unlisted) List(context.Context) ([]store.Archive, error) { return nil, nil }

func (u *unlisted) Stat(ctx context.Context, id string) (store.Archive, error) {
	if u.statErr != nil {
		return store.Archive{}, u.statErr
	}
	return u.Store.Stat(ctx, id)
}

func (u *unlisted) Mark(ctx context.Context, archive store.Archive, mark store.Mark) error {
	if u.markErr != nil && archive.ID != "" {
		return u.markErr
	}
	return u.Store.Mark(ctx, archive, mark)
}

func TestTheUpgradeWaitsForTheOwnerOfAnUnlistedArchive(t *testing.T) {
	for name, c := range map[string]struct {
		firstRound unlisted
		waits      bool
	}{
		"its mark is refused":       {unlisted{markErr: assert.AnError}, true},
		"the bucket fails":          {unlisted{statErr: minio.ErrorResponse{StatusCode: http.StatusServiceUnavailable}}, true},
		"the bucket is unreachable": {unlisted{statErr: &url.Error{Err: assert.AnError}}, true},
		"the bucket refuses the id": {unlisted{statErr: minio.ErrorResponse{StatusCode: http.StatusForbidden}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, earlier := newDisk(t), c.firstRound
				earlier.Store, d.Store = d.Store, &earlier
				in, archive := newInstall(t, "ours", d), d.put(t, "")
				in.refer("a", archive)
				in.pass(time.Hour)
				earlier.markErr, earlier.statErr = nil, nil
				in.pass(time.Hour)
				archive, err := d.Stat(t.Context(), archive.ID)
				require.NoError(t, err)
				assert.Equal(t, c.waits, Owns(in.namespace("a"), archive))
			})
		})
	}
}
