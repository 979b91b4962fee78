// Package build runs one build in one builder pod: fetch the source, run the command, store the result.
package build

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

const cleanTimeout = 5 * time.Second

// Settings are the same for all builds.
type Settings struct {
	Master keys.Source
	// Packages and Secrets give what a builder's pod cannot read by itself, since it has no token.
	Packages fissionv1.PackagesGetter
	Secrets  coreclient.SecretsGetter
	// StorageHost is the host in StorageURL.
	StorageURL, StorageHost string
	Timeout                 time.Duration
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
	// Package is as the cache has it, which holds no literal.
	Package     *fv1.Package
	Environment *fv1.Environment
	Pod         *corev1.Pod
	// Cache, if set, is an earlier build's result, whose dependencies the command may reuse.
	Cache *fv1.Archive
	// Progress is given the output so far, as [Result.Output] has it, whenever there is news. It must not wait.
	Progress func(output string)
}

// Result is how a build ended.
type Result struct {
	// Deployment is set unless Err is.
	Deployment fv1.Archive
	// ReusableBy is the [Request.Toolchain], if the deployment can serve as a later build's cache.
	ReusableBy string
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
	agent := podclient.AgentOf(request.Pod, r.settings.Master.Now().Tenant(hmac.ServiceFetcher, pkg.Namespace, request.NamespaceUID))
	pod := builderClient{key: r.settings.Master.Now().Tenant(hmac.ServiceBuilder, pkg.Namespace, request.NamespaceUID), ip: request.Pod.Status.PodIP}

	// The name is random because the agent skips a download whose name it has seen.
	source := naming.DNSLabel(pkg.Name, strings.ToLower(rand.Text()[:10]))
	leftovers := []string{source, source + agentapi.LogSuffix}
	defer func() {
		cleaning, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanTimeout)
		defer cancel()
		pod.clean(cleaning, leftovers)
	}()

	literalBytes, err := r.fetch(ctx, agent, pkg, agentapi.FetchRequest{Filename: source, Command: request.command()})
	if err != nil {
		return fmt.Errorf("fetching the source: %w", err)
	}
	if request.Cache != nil {
		leftovers = append(leftovers, source+agentapi.CacheSuffix)
		if err := r.fetchCache(ctx, agent, request, source+agentapi.CacheSuffix); err != nil {
			logr.FromContextOrDiscard(ctx).V(1).Info("building without the earlier result", "package", pkg.Name, "error", err)
		}
	}

	stopFollowing := followLog(ctx, literalBytes, func(ctx context.Context) (string, error) {
		var log agentapi.BuildLog
		err := agent.Call(ctx, agentapi.BuildLogPath, agentapi.BuildLogRequest{Filename: source}, &log)
		return Printable(redact(string(log.Lines), pod.key)), err
	}, request.Progress)
	built, err := pod.build(ctx, source, request.command())
	followed := stopFollowing()
	// A build that runs out of time gives no answer, and so only what was followed can say where it was.
	result.Output = cmp.Or(Printable(redact(built.BuildLogs, pod.key)), followed)
	if built.ArtifactFilename != "" {
		leftovers = append(leftovers, built.ArtifactFilename)
	}
	if err != nil {
		return err
	}

	upload := agentapi.UploadRequest{
		Filename:    built.ArtifactFilename,
		KeepArchive: env.Spec.KeepArchive,
		StorageURL:  r.settings.StorageURL,
		Push:        r.settings.Registry.push(pkg, env),
	}
	if err := r.upload(ctx, agent, request, upload, result); err != nil {
		return fmt.Errorf("storing the result: %w", err)
	}
	return nil
}

// fetch hands the agent the Package's source, and returns the size of the Package's literals.
func (r *Runner) fetch(ctx context.Context, agent podclient.Agent, pkg *fv1.Package, request agentapi.FetchRequest) (literalBytes int, _ error) {
	// The cache has only a literal's digest.
	if len(pkg.Spec.Source.Literal)+len(pkg.Spec.Deployment.Literal) > 0 {
		whole, err := r.settings.Packages.Packages(pkg.Namespace).Get(ctx, pkg.Name, metav1.GetOptions{})
		if err != nil {
			return 0, err
		}
		if whole.UID != pkg.UID || whole.Generation != pkg.Generation {
			return 0, errors.New("the Package has just been changed")
		}
		pkg = whole
	}
	request.Archive = podclient.Archive(pkg.Spec.Source, r.settings.StorageHost)
	return len(pkg.Spec.Source.Literal) + len(pkg.Spec.Deployment.Literal), agent.Call(ctx, agentapi.FetchPath, request, nil)
}

// upload has the agent store what was built, and notes in the result where.
func (r *Runner) upload(ctx context.Context, agent podclient.Agent, request Request, upload agentapi.UploadRequest, result *Result) (err error) {
	if upload.Push != nil {
		upload.Push.Secrets, err = r.pushSecrets(ctx, request.Package.Namespace)
		if err != nil {
			return err
		}
	}
	var stored agentapi.UploadResult
	if err := agent.Call(ctx, agentapi.UploadPath, upload, &stored); err != nil {
		return err
	}
	if stored.Reusable {
		result.ReusableBy = request.Toolchain()
	}
	switch archive := stored.Archive; {
	case archive.Image != nil && upload.Push != nil:
		result.Deployment = r.settings.Registry.archive(archive.Image)
		r.publishes.WithLabelValues("published").Inc()
	case archive.URL != "":
		checksum := fv1.Checksum{Type: fv1.ChecksumTypeSHA256, Sum: archive.SHA256}
		result.Deployment = fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: archive.URL, Checksum: checksum}
		result.PushError = Printable(stored.PushError)
		if result.PushError != "" {
			r.publishes.WithLabelValues("degraded").Inc()
		}
	default:
		return permanentError{errors.New("the agent named no archive")}
	}
	return nil
}

// pushSecrets returns the tenant's credentials for the registry, which must be enabled.
func (r *Runner) pushSecrets(ctx context.Context, namespace string) ([]agentapi.Object, error) {
	if r.settings.Registry.PushSecret == "" {
		return nil, nil
	}
	secret, err := r.settings.Secrets.Secrets(namespace).Get(ctx, r.settings.Registry.PushSecret, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		// The registry is tried without it, as a kubelet would try a pull.
		return nil, nil
	case err != nil:
		return nil, err
	}
	return []agentapi.Object{{Kind: agentapi.Secret, Name: secret.Name, Data: secret.Data}}, nil
}
