// Package build runs one build in one builder pod: fetch the source, run the command, store the result.
package build

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/fission/fission/pkg/fetcher"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

const cleanTimeout = 5 * time.Second

// plainName is all that a builder may answer. The fetcher expands the name as a pattern, which could lead through
// a link to its own token.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Settings are the operator's.
type Settings struct {
	Master     keys.Source
	StorageURL string
	Timeout    time.Duration
	// Registry is nil unless builds are published as images.
	Registry *Registry
}

// Runner runs builds for all tenants.
type Runner struct {
	settings          Settings
	builds, publishes *prometheus.CounterVec
}

// NewRunner registers the metrics of builds.
func NewRunner(metrics prometheus.Registerer, settings Settings) *Runner {
	byResult := func(name, help string) *prometheus.CounterVec {
		return promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"result"})
	}
	return &Runner{
		settings:  settings,
		builds:    byResult("fission_buildermgr_builds_total", "Attempts to build: succeeded, failed or interrupted."),
		publishes: byResult("fission_buildermgr_oci_publish_total", "Builds that were published as images, or degraded to archives."),
	}
}

// Request says what to build, and where.
type Request struct {
	NamespaceUID types.UID
	Package      *fv1.Package
	Environment  *fv1.Environment
	PodIP        string
}

// Result is how a build ended.
type Result struct {
	// Deployment is set unless Err is.
	Deployment fv1.Archive
	// Output is what the command printed, as [Printable] leaves it.
	Output string
	// PushError says why an archive was stored in place of an image.
	PushError string
	Err       error
	// Interrupted is set if the cause of Err lies outside the build, so that another attempt may succeed.
	Interrupted bool
}

// Run builds until ctx ends or the time is up.
func (r *Runner) Run(ctx context.Context, request Request) (result Result) {
	timeout := permanentError{fmt.Errorf("the build took longer than the limit of %s (BUILDERMGR_BUILD_TIMEOUT)", r.settings.Timeout)}
	ctx, cancel := context.WithTimeoutCause(ctx, r.settings.Timeout, timeout)
	defer cancel()

	outcome := "succeeded"
	if err := r.run(ctx, request, &result); err != nil {
		result.Err = cmp.Or(context.Cause(ctx), err)
		result.Interrupted = !isPermanent(result.Err)
		outcome = "failed"
		if result.Interrupted {
			outcome = "interrupted"
		}
	}
	r.builds.WithLabelValues(outcome).Inc()
	return result
}

func (r *Runner) run(ctx context.Context, request Request, result *Result) error {
	pkg, env := request.Package, request.Environment
	fetcherKey := r.settings.Master.Now().Tenant(hmac.ServiceFetcher, pkg.Namespace, request.NamespaceUID)
	pod := builderClient{key: r.settings.Master.Now().Tenant(hmac.ServiceBuilder, pkg.Namespace, request.NamespaceUID), ip: request.PodIP}

	// The name is random because the fetcher skips a download whose name it has seen.
	source := naming.DNSLabel(pkg.Name, strings.ToLower(rand.Text()[:10]))
	leftovers := []string{source}
	defer func() {
		cleaning, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanTimeout)
		defer cancel()
		pod.clean(cleaning, leftovers)
	}()

	fetch := fetcher.FunctionFetchRequest{
		FetchType: fv1.FETCH_SOURCE,
		Package:   metav1.ObjectMeta{Namespace: pkg.Namespace, Name: pkg.Name, ResourceVersion: pkg.ResourceVersion},
		Filename:  source,
	}
	if err := podclient.CallFetcher(ctx, fetcherKey, request.PodIP, "/fetch", fetch, nil); err != nil {
		return fmt.Errorf("fetching the source: %w", err)
	}

	built, err := pod.build(ctx, source, cmp.Or(pkg.Spec.BuildCommand, env.Spec.Builder.Command))
	result.Output = Printable(built.BuildLogs)
	if built.ArtifactFilename != "" {
		leftovers = append(leftovers, built.ArtifactFilename, built.ArtifactFilename+".zip")
	}
	if err != nil {
		return err
	}

	if !plainName.MatchString(built.ArtifactFilename) {
		return permanentError{errors.New("the builder's result has no plain file name")}
	}
	upload := fetcher.ArchiveUploadRequest{
		Filename:       built.ArtifactFilename,
		StorageSvcUrl:  r.settings.StorageURL,
		ArchivePackage: !env.Spec.KeepArchive,
		OCIPush:        r.settings.Registry.push(pkg, env),
	}
	var stored fetcher.ArchiveUploadResponse
	if err := podclient.CallFetcher(ctx, fetcherKey, request.PodIP, "/upload", upload, &stored); err != nil {
		return fmt.Errorf("storing the result: %w", err)
	}
	// The fetcher has deleted what it uploaded.
	leftovers = leftovers[:1]
	return r.accept(stored, result)
}

func (r *Runner) accept(stored fetcher.ArchiveUploadResponse, result *Result) error {
	switch {
	case stored.OCI != nil && r.settings.Registry != nil:
		result.Deployment = r.settings.Registry.archive(*stored.OCI)
		r.publishes.WithLabelValues("published").Inc()
	case stored.ArchiveDownloadUrl != "":
		result.Deployment = fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: stored.ArchiveDownloadUrl, Checksum: stored.Checksum}
		result.PushError = Printable(stored.OCIPushError)
		if result.PushError != "" {
			r.publishes.WithLabelValues("degraded").Inc()
		}
	default:
		return permanentError{errors.New("storing the result: the fetcher named no archive")}
	}
	return nil
}
