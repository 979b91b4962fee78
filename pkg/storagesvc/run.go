// Package storagesvc keeps the archives of Packages, on a volume or in S3, and prunes those that none refers to.
package storagesvc

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/api"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/usage"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	openTimeout     = time.Minute
	attemptTimeout  = 5 * time.Second
	recountInterval = 15 * time.Minute
)

// Run serves archives until ctx ends. The replica that leads also prunes them.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	values, err := cfg.parse()
	if err != nil {
		return err
	}
	proc, err := process.New(role.Storagesvc, common)
	if err != nil {
		return err
	}
	install, known := installUID(ctx, proc, common.Tenancy.InstallNamespace)
	if !known {
		return nil
	}
	if cfg.Type == typeS3 {
		bucket, err := openBucket(ctx, cfg)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return fmt.Errorf("opening STORAGE_S3_BUCKET_NAME %q at STORAGE_S3_ENDPOINT %q: %w", cfg.S3Bucket, cfg.S3Endpoint, err)
		}
		return serve(ctx, proc, cfg, values, install, common.Tenancy.StaticNamespaces, bucket)
	}
	volume, err := store.OpenVolume(filepath.Join(cfg.Root, cfg.Subdir))
	if err != nil {
		return fmt.Errorf("opening SUBDIR in STORAGE_ROOT: %w", err)
	}
	defer func() { _ = volume.Close() }()
	return serve(ctx, proc, cfg, values, install, common.Tenancy.StaticNamespaces, volume)
}

// installUID returns the UID of the install namespace. That tells this install from others that use the same store,
// also from one that was restored from its backup. It waits for the API server until ctx ends.
func installUID(ctx context.Context, proc *process.Process, installNamespace string) (uid types.UID, known bool) {
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		namespace, err := proc.Kube.CoreV1().Namespaces().Get(attempt, installNamespace, metav1.GetOptions{})
		if err == nil {
			uid = namespace.UID
		} else if ctx.Err() == nil {
			proc.Log.Error(err, "cannot read the install namespace")
		}
		return err == nil, nil
	})
	return uid, err == nil
}

func openBucket(ctx context.Context, cfg Config) (*store.Bucket, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return store.OpenBucket(ctx, store.BucketSettings{
		Endpoint:        cfg.S3Endpoint,
		Region:          cfg.S3Region,
		Name:            cfg.S3Bucket,
		Subdir:          cfg.S3Subdir,
		AccessKeyID:     cfg.S3AccessKeyID,
		SecretAccessKey: cfg.S3SecretAccessKey,
	})
}

// serve runs the API, the tenants' manager and the pruner on the opened store.
func serve(ctx context.Context, proc *process.Process, cfg Config, values parsed, install types.UID, static []string, archives store.Store) error {
	var tenants tenancy.Registry[*api.Tenant]
	meter := store.Metered(archives, proc.Metrics, func(yield func(string) bool) {
		tenants.All(func(t *api.Tenant) bool { return yield(t.Name()) })
	})
	archives = meter
	writer, closeWriter, err := records.Start(cfg.DatabaseURL, records.Options{Log: proc.Log, Metrics: proc.Metrics, Interval: time.Second, CloseTimeout: attemptTimeout})
	if err != nil {
		return err
	}
	defer closeWriter()
	packages := func(ctx context.Context, namespace string, options metav1.ListOptions) (*fv1.PackageList, error) {
		return proc.Fission.CoreV1().Packages(namespace).List(ctx, options)
	}
	namespaces := proc.Kube.CoreV1().Namespaces()
	owners := usage.NewOwners(archives, install, static, namespaces, packages, proc.Log)
	ownerFinder := usage.NewOwnerFinder(owners)
	trash := usage.Trash{Store: archives, Packages: packages, Install: install, Exclusive: cfg.PruneExclusive, Log: proc.Log}
	pruner := usage.Pruner{
		Store: archives, Packages: packages, Owners: owners, Trash: trash, Log: proc.Log,
		MarkOnly:  !cfg.PruneEnabled,
		Interval:  values.pruneInterval,
		Retention: cmp.Or(cfg.PruneRetention, defaultRetention),
		WantFree:  2 * values.maxUpload,
	}

	manager, err := proc.NewManager(tenancy.Subscriber{Part: "archives", Add: func(_ context.Context, t *tenancy.Tenant) error {
		tenants.Put(t, api.NewTenant(t, proc.NewRateLimiter()))
		return nil
	}})
	if err != nil {
		return err
	}

	mux := http.NewServeMux()
	proc.HandleProbes(mux)
	api.Register(mux, proc.Metrics, api.Settings{
		Store:        archives,
		Master:       proc.Master,
		Tenants:      &tenants,
		TenantsKnown: manager.Ready(),
		Profiles:     proc.Profiles,
		Namespaces:   namespaces,
		Packages:     packages,
		Owners:       owners,
		OwnerFinder:  ownerFinder,
		Trash:        trash,
		MaxUpload:    values.maxUpload,
		Log:          proc.Log,
	})

	lead := func(term context.Context) error {
		var pruning sync.WaitGroup
		defer pruning.Wait()
		pruning.Go(func() { pruner.Run(term) })
		pruning.Go(func() { bill(term, &tenants, meter, writer) })
		manager.PublishStatus(term, tenancy.Status{Component: role.Storagesvc})
		return nil
	}

	// The tenants outlast the listener, since an upload under way learns whose it is only at its end.
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopFollowing()
	return proc.Run(ctx,
		func(ctx context.Context) error {
			defer stopFollowing()
			return proc.Serve(ctx, cfg.Addr, mux)
		},
		func(context.Context) error { proc.Follow(following, manager); return nil },
		func(ctx context.Context) error { return proc.Lead(ctx, lead) },
		func(ctx context.Context) error { ownerFinder.Run(ctx); return nil },
		func(ctx context.Context) error { recount(ctx, archives, proc.Log); return nil },
	)
}

// recount keeps the gauges true on a replica that does not prune.
func recount(ctx context.Context, archives store.Store, log logr.Logger) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if _, err := archives.List(ctx); err != nil && ctx.Err() == nil {
			log.Error(err, "cannot count the archives")
		}
	}, recountInterval)
}
