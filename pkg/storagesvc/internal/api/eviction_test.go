package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/storagesvc/client"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/usage"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// faultyVolume has the space that a test sets, and calls the test before it commits an upload.
type faultyVolume struct {
	store.Store
	space, stagingSpace store.Space
	beforeCommit        func() error
}

func (v *faultyVolume) Space() (store.Space, error)        { return v.space, nil }
func (v *faultyVolume) StagingSpace() (store.Space, error) { return v.stagingSpace, nil }

func (v *faultyVolume) Stage() (store.Upload, error) {
	upload, err := v.Store.Stage()
	return faultyUpload{upload, v}, err
}

type faultyUpload struct {
	store.Upload
	volume *faultyVolume
}

func (u faultyUpload) Commit(ctx context.Context, namespace string, marks ...store.Mark) (store.Archive, error) {
	if err := u.volume.beforeCommit(); err != nil {
		return store.Archive{}, err
	}
	return u.Upload.Commit(ctx, namespace, marks...)
}

// evictionCase is an upload of 1 MiB by a tenant that has one archive of that size, which is set aside.
type evictionCase struct {
	// volumeFull has the volume stand in the upload's way, and not the profile's storage.
	volumeFull bool
	// predecessors gives the archive to an earlier namespace of the tenant's name.
	predecessors bool
	// madeAgain replaces the namespace before the service has noticed.
	madeAgain bool
	// needsTicket has the upload sent twice.
	needsTicket bool
	// namedMeanwhile has a Package refer to the archive while the upload is stored.
	namedMeanwhile bool
	// readMeanwhile brings the archive back while the upload is stored.
	readMeanwhile          bool
	commitErr              error
	setAside, namespaceAge time.Duration
	refusal                string
}

func TestWhatAnUploadEvicts(t *testing.T) {
	const day, week = 25 * time.Hour, 7 * 24 * time.Hour
	for name, c := range map[string]evictionCase{
		"its own":                        {},
		"its own, with a ticket":         {needsTicket: true},
		"a predecessor's, young":         {predecessors: true, namespaceAge: week, refusal: "413"},
		"a predecessor's, in a restore":  {predecessors: true, setAside: week, refusal: "413"},
		"a predecessor's, after a day":   {predecessors: true, setAside: day, namespaceAge: day},
		"a namespace just made again":    {madeAgain: true, refusal: "413"},
		"a full volume":                  {volumeFull: true, namespaceAge: week, refusal: "507"},
		"a full volume, after a day":     {volumeFull: true, setAside: day, namespaceAge: week},
		"a failed commit":                {commitErr: syscall.ENOSPC, refusal: "507"},
		"a failed commit, with a ticket": {commitErr: syscall.ENOSPC, needsTicket: true, refusal: "507"},
		"one that is read meanwhile":     {readMeanwhile: true, refusal: "503"},
		"one that is named meanwhile":    {namedMeanwhile: true, refusal: "503"},
	} {
		t.Run(name, c.run)
	}
}

func (c evictionCase) run(t *testing.T) {
	const install, master = "install", "a-master-key"
	handle, _ := tenanttest.New(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: handle.Name(), UID: handle.UID(), CreationTimestamp: metav1.NewTime(time.Now().Add(-c.namespaceAge)),
	}}
	owner := handle.UID()
	if c.predecessors {
		owner = "predecessor"
	}
	if c.madeAgain {
		namespace.UID = "successor"
	}

	volume, err := store.OpenVolume(t.TempDir())
	require.NoError(t, err)
	defer volume.Close()
	staged, err := volume.Stage()
	require.NoError(t, err)
	defer staged.Close()
	old, err := staged.Commit(t.Context(), handle.Name(),
		store.UsedBy(install), store.OwnedBy(handle.Name(), owner), store.SetAsideBy(install, time.Now().Add(-c.setAside)))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(old.ID, mi))

	faulty, storage := &faultyVolume{Store: volume}, "1Mi"
	if c.volumeFull {
		// The staged upload counts as free too.
		faulty.space, storage = store.Space{Size: gi, Free: mi / 4}, "1Gi"
	}
	if c.needsTicket {
		faulty.stagingSpace = store.Space{Size: gi, Free: mi}
	}
	var packages fv1.PackageList
	trash := usage.Trash{Store: faulty, Install: install, Packages: func(context.Context, string, metav1.ListOptions) (*fv1.PackageList, error) {
		return &packages, nil
	}}
	faulty.beforeCommit = func() error {
		if c.namedMeanwhile {
			packages.Items = []fv1.Package{{
				ObjectMeta: metav1.ObjectMeta{Namespace: handle.Name()},
				Spec:       fv1.PackageSpec{Deployment: fv1.Archive{URL: "http://storagesvc/v1/archive?id=" + url.QueryEscape(old.ID)}},
			}}
		}
		if c.readMeanwhile {
			return trash.Restore(t.Context(), old)
		}
		return c.commitErr
	}

	profiles, err := profile.Parse("default: {storage: " + storage + "}")
	require.NoError(t, err)
	known := make(chan struct{})
	close(known)
	settings := Settings{
		Store: faulty, Trash: trash, Master: keys.Pair{Current: []byte(master)}, MaxUpload: gi, Profiles: &profile.Store{},
		Tenants: &tenancy.Registry[*Tenant]{}, TenantsKnown: known, Namespaces: fake.NewSimpleClientset(namespace).CoreV1().Namespaces(),
	}
	settings.Profiles.Use(profiles)
	settings.Tenants.Put(handle, NewTenant(handle, process.RateLimiter{}))
	mux := http.NewServeMux()
	Register(mux, prometheus.NewRegistry(), settings)
	service := httptest.NewServer(mux)
	defer service.Close()

	want, err := client.MakeClientNS(service.URL, []byte(master), handle.Name()).
		UploadReader(t.Context(), "archive.zip", strings.NewReader(strings.Repeat("a", mi)), mi, nil)
	if c.refusal == "" {
		require.NoError(t, err)
	} else {
		require.ErrorContains(t, err, c.refusal+" the ")
		want = old.ID
	}
	left, err := volume.List(t.Context())
	require.NoError(t, err)
	require.Len(t, left, 1)
	assert.Equal(t, want, left[0].ID)
}
