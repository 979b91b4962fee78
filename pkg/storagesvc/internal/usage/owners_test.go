package usage

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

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
	// failing refuses the marks of archives, but not those of the store.
	failing bool
}

func (*unlisted) List(context.Context) ([]store.Archive, error) { return nil, nil }

func (u *unlisted) Mark(ctx context.Context, archive store.Archive, mark store.Mark) error {
	if u.failing && archive.ID != "" {
		return assert.AnError
	}
	return u.Store.Mark(ctx, archive, mark)
}

func TestTheUpgradeWaitsForTheOwnerOfAnUnlistedArchive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		earlier := &unlisted{Store: d.Store}
		d.Store = earlier
		in, archive := newInstall(t, "ours", d), d.put(t, "")
		in.refer("a", archive)
		for _, earlier.failing = range []bool{true, false} {
			in.pass(time.Hour)
		}
		archive, err := d.Stat(t.Context(), archive.ID)
		require.NoError(t, err)
		assert.True(t, Owns(in.namespace("a"), archive))
	})
}
