package usage

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const day, week = 24 * time.Hour, 7 * 24 * time.Hour

// disk is a volume whose free space a test sets.
type disk struct {
	store.Store
	size, free int64
	// full makes it refuse new marks.
	full bool
}

func newDisk(t *testing.T) *disk {
	volume, err := store.OpenVolume(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { _ = volume.Close() })
	return &disk{Store: volume, size: 100, free: 100}
}

func (d *disk) Space() (store.Space, error) { return store.Space{Size: d.size, Free: d.free}, nil }

func (d *disk) Mark(ctx context.Context, archive store.Archive, mark store.Mark) error {
	if d.full {
		return syscall.ENOSPC
	}
	return d.Store.Mark(ctx, archive, mark)
}

func (d *disk) Delete(ctx context.Context, archive store.Archive) error {
	d.free += 10
	return d.Store.Delete(ctx, archive)
}

func (d *disk) put(t *testing.T, namespace string, marks ...store.Mark) store.Archive {
	upload, err := d.Stage()
	require.NoError(t, err)
	defer upload.Close()
	archive, err := upload.Commit(t.Context(), namespace, marks...)
	require.NoError(t, err)
	// The file system does not follow the test's clock.
	require.NoError(t, os.Chtimes(archive.ID, time.Now(), time.Now()))
	archive.Modified = time.Now()
	return archive
}

// install is a cluster with its pruner, whose rounds the test makes.
type install struct {
	Pruner
	t        *testing.T
	packages []fv1.Package
	down     bool
	// restored gives all namespaces the annotation of a restore.
	restored   bool
	candidates map[string]bool
}

func newInstall(t *testing.T, uid types.UID, d *disk) *install {
	in := &install{t: t}
	packages := func(context.Context, string, metav1.ListOptions) (*fv1.PackageList, error) {
		if in.down {
			return nil, errors.New("unavailable")
		}
		return &fv1.PackageList{Items: in.packages}, nil
	}
	in.Pruner = Pruner{
		Store: d, Packages: packages, Interval: time.Hour, Retention: week, WantFree: 100,
		Owners: NewOwners(d, uid, []string{"static"}, in, packages, logr.Discard()),
		Trash:  Trash{Store: d, Packages: packages, Install: uid},
	}
	return in
}

func (in *install) namespace(name string) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: in.Trash.Install + "-1"}}
	if in.restored {
		namespace.Annotations = map[string]string{annotation.RestoreArchives: string(namespace.UID)}
	}
	return namespace
}

func (in *install) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return in.namespace(name), nil
}

func (in *install) refer(namespace string, archive store.Archive) {
	in.packages = append(in.packages, fv1.Package{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, CreationTimestamp: metav1.Now()},
		Spec:       fv1.PackageSpec{Source: fv1.Archive{URL: "/v1/archive?id=" + archive.ID}},
	})
}

// pass makes a round in each hour of that time.
func (in *install) pass(duration time.Duration) {
	for range duration / time.Hour {
		time.Sleep(time.Hour)
		in.candidates, _ = in.round(in.t.Context(), in.candidates)
	}
}

func (in *install) state(archive store.Archive) string {
	archive, err := in.Store.Stat(in.t.Context(), archive.ID)
	switch {
	case err != nil:
		return "deleted"
	case in.Trash.Contains(archive):
		return "set aside"
	}
	return "stored"
}

func TestGracePeriodMustBeUnbroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		in, archive := newInstall(t, "ours", d), d.put(t, "team-a", store.UsedBy("ours"))
		for _, round := range []string{"unused", "used", "unused", "failed", "unused"} {
			in.packages, in.down = nil, round == "failed"
			if round == "used" {
				in.refer("team-a", archive)
			}
			in.pass(time.Hour)
			require.Equal(t, "stored", in.state(archive))
		}
		in.pass(time.Hour)
		assert.Equal(t, "set aside", in.state(archive))
	})
}

func TestAnArchiveIsDeletedAWeekAfterItWasLastSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		in := newInstall(t, "ours", d)
		orphan, asked, named := d.put(t, "a", store.UsedBy("ours")), d.put(t, "a", store.UsedBy("ours")), d.put(t, "a", store.UsedBy("ours"))
		in.refer("stranger", named)
		in.pass(week + time.Hour)
		assert.Equal(t, "set aside", in.state(orphan))
		asked, err := d.Stat(t.Context(), asked.ID)
		require.NoError(t, err)
		require.NoError(t, in.Trash.Restore(t.Context(), asked))

		in.pass(time.Hour)
		assert.Equal(t, "deleted", in.state(orphan))
		assert.Equal(t, "set aside", in.state(named), "a stranger's Package does not hold it in its owner's share")
		in.pass(week - time.Hour)
		assert.Equal(t, "set aside", in.state(asked))
		in.pass(time.Hour)
		assert.Equal(t, "deleted", in.state(asked))
	})
}

// A release that the console keeps is such a Package. No Function is ever looked for.
func TestAnArchiveStaysWhileAnUnusedPackageRefersToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		in := newInstall(t, "ours", d)
		kept, setAsideByMistake := d.put(t, "a", store.UsedBy("ours")), d.put(t, "a", store.UsedBy("ours"), store.SetAsideBy("ours", time.Now()))
		in.refer("a", kept)
		in.refer("a", setAsideByMistake)
		d.free = 0
		in.pass(2 * week)
		assert.Equal(t, []string{"stored", "stored"}, []string{in.state(kept), in.state(setAsideByMistake)})
	})
}

func TestTheLastInstallThatUsesAnArchiveDeletesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		original, clone, archive := newInstall(t, "original", d), newInstall(t, "clone", d), d.put(t, "a")
		clone.MarkOnly, clone.restored = true, true
		for _, in := range []*install{original, clone} {
			in.refer("a", archive)
			in.pass(time.Hour)
			in.packages = nil
		}
		original.pass(2 * week)
		clone.pass(2 * week)
		assert.Equal(t, "stored", clone.state(archive))
		clone.MarkOnly = false
		clone.pass(week + 2*time.Hour)
		assert.Equal(t, "deleted", clone.state(archive))
	})
}

func TestANearlyFullVolumeShortensTheRetentionToADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		in := newInstall(t, "ours", d)
		var archives []store.Archive
		for range 3 {
			archives = append(archives, d.put(t, "a", store.UsedBy("ours")))
			in.pass(time.Hour)
		}
		d.free = 10
		in.pass(day - 2*time.Hour)
		assert.Equal(t, "set aside", in.state(archives[0]))
		in.pass(3 * day)
		assert.Equal(t, []string{"deleted", "deleted", "set aside"}, []string{in.state(archives[0]), in.state(archives[1]), in.state(archives[2])})
	})
}

func TestAnArchiveThatIsReferredToAgainMakesNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		in, archive := newInstall(t, "ours", d), d.put(t, "a", store.UsedBy("ours"), store.SetAsideBy("ours", time.Now()))
		in.refer("a", archive)
		unused, err := in.Trash.Unused(t.Context(), "a", []store.Archive{archive})
		require.NoError(t, err)
		assert.Empty(t, unused)
	})
}

func TestArchivesOpenFromAVolumeThatWasFullAtTheUpgrade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		in, archive := newInstall(t, "ours", d), d.put(t, "a")
		in.refer("a", archive)
		restored := in.namespace("a")
		restored.CreationTimestamp.Time = time.Now().Add(time.Minute)
		for _, d.full = range []bool{true, false} {
			in.pass(time.Hour)
			archive, err := d.Stat(t.Context(), archive.ID)
			require.NoError(t, err)
			allowed, err := in.Owners.MayOpen(t.Context(), restored, archive)
			require.NoError(t, err)
			assert.True(t, allowed)
			assert.Equal(t, !d.full, archive.HasOwner())
		}
	})
}

func TestAnUnscopedArchiveGetsItsOwnerSoonAfterItsFirstPackage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		in, archive := newInstall(t, "ours", d), d.put(t, "", store.UsedBy("ours"), store.UploadedTo("ours"))
		in.refer("a", archive)
		finder := NewOwnerFinder(in.Owners)
		go finder.Run(t.Context())
		finder.Add(archive)
		time.Sleep(2 * time.Second)
		archive, err := d.Stat(t.Context(), archive.ID)
		require.NoError(t, err)
		assert.True(t, Owns(in.namespace("a"), archive))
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
		names, _ := namesIn(address)
		assert.Contains(t, names, "name", address)
	}
	names, _ := namesIn("")
	assert.Empty(t, names)
}
