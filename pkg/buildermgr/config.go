package buildermgr

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/builders"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/packages"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Config holds the build manager's settings.
type Config struct {
	// Pods comes from BUILDER_IMAGE_PULL_POLICY, DISABLE_OWNER_REFERENCES and the builder's pod spec patch file.
	Pods role.Pods
	// StorageURL comes from the flag --storageSvcUrl.
	StorageURL string

	// Concurrency is how many builds one tenant runs at once.
	Concurrency int `env:"BUILDERMGR_PACKAGE_CONCURRENCY" envDefault:"5"`
	// BuildTimeout bounds one build, from fetching its source to storing its result.
	BuildTimeout time.Duration `env:"BUILDERMGR_BUILD_TIMEOUT" envDefault:"30m"`
	// RetryPeriod is how long a build is repeated after its first interruption.
	RetryPeriod time.Duration `env:"BUILDERMGR_RETRY_PERIOD" envDefault:"5m"`
	// RetryDelay is the delay before the first of those repeats. It has no variable, and zero means a second.
	RetryDelay time.Duration
	// UnusedPackageGrace is how long a Package that the CLI generated outlives its last Function. Zero means for ever.
	UnusedPackageGrace time.Duration `env:"BUILDERMGR_UNUSED_PACKAGE_GRACE"`

	// These are the URLs from which builders install dependencies. An empty one leaves the tool's default.
	NPMRegistry string `env:"BUILDERMGR_NPM_REGISTRY"`
	PipRegistry string `env:"BUILDERMGR_PIP_REGISTRY"`
	GoRegistry  string `env:"BUILDERMGR_GO_REGISTRY"`

	// RegistryEnabled publishes builds as OCI images, in <RegistryPrefix>/<namespace>/<package>.
	RegistryEnabled bool   `env:"PACKAGE_REGISTRY_ENABLED"`
	RegistryPrefix  string `env:"PACKAGE_REGISTRY_REPOSITORY_PREFIX"`
	// RegistryPublishedPrefix, if set, replaces RegistryPrefix in the reference that the Package records.
	RegistryPublishedPrefix string `env:"PACKAGE_REGISTRY_PUBLISHED_PREFIX"`
	// RegistryPushSecret and RegistryPullSecret name Secrets in the Package's namespace.
	RegistryPushSecret    string   `env:"PACKAGE_REGISTRY_PUSH_SECRET"`
	RegistryPullSecret    string   `env:"PACKAGE_REGISTRY_PULL_SECRET"`
	RegistryInsecureHosts []string `env:"PACKAGE_REGISTRY_INSECURE_HOSTS"`
	// RegistryFallback stores a build in the storage service when it cannot be pushed.
	RegistryFallback bool `env:"PACKAGE_REGISTRY_FALLBACK_TO_STORAGE" envDefault:"true"`
}

func (c Config) validate() error {
	var errs []error
	if parsed, err := url.Parse(c.StorageURL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		errs = append(errs, fmt.Errorf("--storageSvcUrl is %q, which is no http or https URL", c.StorageURL))
	}
	if c.Concurrency < 1 {
		errs = append(errs, fmt.Errorf("BUILDERMGR_PACKAGE_CONCURRENCY is %d, and must be at least 1", c.Concurrency))
	}
	if c.BuildTimeout <= 0 {
		errs = append(errs, fmt.Errorf("BUILDERMGR_BUILD_TIMEOUT is %s, and must be positive", c.BuildTimeout))
	}
	if c.RetryPeriod < 0 {
		errs = append(errs, fmt.Errorf("BUILDERMGR_RETRY_PERIOD is %s, and must not be negative", c.RetryPeriod))
	}
	if c.UnusedPackageGrace < 0 {
		errs = append(errs, fmt.Errorf("BUILDERMGR_UNUSED_PACKAGE_GRACE is %s, and must not be negative", c.UnusedPackageGrace))
	}
	for variable, address := range map[string]string{
		"BUILDERMGR_NPM_REGISTRY": c.NPMRegistry, "BUILDERMGR_PIP_REGISTRY": c.PipRegistry, "BUILDERMGR_GO_REGISTRY": c.GoRegistry,
	} {
		if err := builders.ValidateRegistry(address); err != nil {
			errs = append(errs, fmt.Errorf("%s %w", variable, err))
		}
	}
	if c.RegistryEnabled && strings.Trim(c.RegistryPrefix, " /") == "" {
		errs = append(errs, errors.New("PACKAGE_REGISTRY_ENABLED is true, but PACKAGE_REGISTRY_REPOSITORY_PREFIX is empty"))
	}
	return errors.Join(errs...)
}

func (c Config) retryPolicy() packages.RetryPolicy {
	return packages.RetryPolicy{
		Period:  c.RetryPeriod,
		Backoff: backoff.Exponential{Initial: cmp.Or(c.RetryDelay, time.Second), Max: 30 * time.Second},
	}
}

func (c Config) registry() *build.Registry {
	if !c.RegistryEnabled {
		return nil
	}
	return &build.Registry{
		Prefix:          strings.Trim(c.RegistryPrefix, " /"),
		PublishedPrefix: strings.Trim(c.RegistryPublishedPrefix, " /"),
		PushSecret:      c.RegistryPushSecret,
		PullSecret:      c.RegistryPullSecret,
		InsecureHosts:   strings.Fields(strings.Join(c.RegistryInsecureHosts, " ")),
		Fallback:        c.RegistryFallback,
	}
}
