package console

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/clock"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// Config holds the console's own settings.
type Config struct {
	// Addr comes from the flag --consolePort, StorageURL from --storageSvcUrl and ExecutorURL from --executorUrl.
	// RouterURL is the router's internal listener, from ROUTER_INTERNAL_URL or --routerUrl.
	Addr, StorageURL, ExecutorURL, RouterURL string

	// KubernetesAddr, if set, is where the people of labelled namespaces are served, by their Kubernetes identity.
	KubernetesAddr string `env:"CONSOLE_KUBERNETES_ADDR"`

	// DatabaseURL names the database of records. Without one, nothing is recorded and the routes of records answer 503.
	DatabaseURL string `env:"DATABASE_URL"`

	// PublicURL is where callers reach the router: http(s)://host[:port], with no slash at its end. If the host begins
	// with "*.", each tenant has a host of its own.
	PublicURL string `env:"CONSOLE_PUBLIC_URL" envDefault:"http://router.fission"`
	// RouterLogin says that the router asks every caller for a token of its own, so that no function can be public.
	RouterLogin bool `env:"CONSOLE_ROUTER_LOGIN"`

	// Stands is the chart's value console.stands, in JSON or YAML.
	Stands string `env:"CONSOLE_STANDS"`
	// These are the stands' secrets at their issuers, where an issuer wants one.
	ProdClientSecret string `env:"CONSOLE_CLIENT_SECRET_PROD"`
	DevClientSecret  string `env:"CONSOLE_CLIENT_SECRET_DEV"`
	TestClientSecret string `env:"CONSOLE_CLIENT_SECRET_TEST"`
	// Demo takes any string of six characters or more for a token.
	Demo bool `env:"CONSOLE_DEMO"`
	// UnrecordedStand owns the namespaces that name no stand. Empty means the first that is configured of prod,
	// dev, test and demo.
	UnrecordedStand string `env:"CONSOLE_UNRECORDED_STAND"`

	// Operators is the chart's value console.operators, in JSON or YAML.
	Operators string `env:"CONSOLE_OPERATORS"`
	// DemoOperator is the one token of demo mode that is an operator's.
	DemoOperator string `env:"CONSOLE_DEMO_OPERATOR"`
	// Components are the roles besides the executor whose phases an operator sees.
	Components []string `env:"FISSION_COMPONENTS" envDefault:"router,buildermgr"`

	// Languages is the chart's value console.languages, in JSON or YAML.
	Languages string `env:"CONSOLE_LANGUAGES"`
	// Parsers are the URLs of fission-lint, as python=http://host:port,nodejs=...
	Parsers map[string]string `env:"CONSOLE_PARSERS" envKeyValSeparator:"="`

	MaxTenants int `env:"CONSOLE_MAX_TENANTS" envDefault:"1000"`
	// MaxCodeSize, MaxArchiveSize and MaxUnpackedSize are quantities. The last is for the files in an archive.
	MaxCodeSize     string `env:"CONSOLE_MAX_CODE_SIZE" envDefault:"1Mi"`
	MaxArchiveSize  string `env:"CONSOLE_MAX_ARCHIVE_SIZE" envDefault:"50Mi"`
	MaxUnpackedSize string `env:"CONSOLE_MAX_UNPACKED_SIZE" envDefault:"250Mi"`
	// SpoolDir holds the uploads under way, up to the quantity SpoolSize. Empty means the directory for temporary files.
	SpoolDir  string `env:"CONSOLE_SPOOL_DIR"`
	SpoolSize string `env:"CONSOLE_SPOOL_SIZE" envDefault:"2Gi"`
	// RequestsPerSecond is each tenant's at each replica, calls of functions aside.
	RequestsPerSecond float64 `env:"CONSOLE_REQUESTS_PER_SECOND" envDefault:"100"`

	// Each of these that is set overrides the quota of the profile "console".
	QuotaFunctions      string `env:"QUOTA_FUNCTIONS"`
	QuotaPackages       string `env:"QUOTA_PACKAGES"`
	QuotaHTTPTriggers   string `env:"QUOTA_HTTPTRIGGERS"`
	QuotaTimeTriggers   string `env:"QUOTA_TIMETRIGGERS"`
	QuotaPods           string `env:"QUOTA_PODS"`
	QuotaCPURequests    string `env:"QUOTA_REQ_CPU"`
	QuotaCPULimits      string `env:"QUOTA_LIM_CPU"`
	QuotaMemoryRequests string `env:"QUOTA_REQ_MEM"`
	QuotaMemoryLimits   string `env:"QUOTA_LIM_MEM"`

	// Clock times TTLs, locks and the cleanup after failed changes. Nil means the real one; tests set one that they step.
	Clock clock.WithTicker
}

// settings is a [Config] that has been read.
type settings struct {
	verifier  *identity.Verifier
	operators identity.Operators
	languages objects.Languages
	sizes     server.Sizes
	spoolSize int64
	quota     string
}

const (
	// largestCode fits into what a tenant may have in memory.
	largestCode = "2Mi"
	// largestArchive keeps a zip and each of its files below the sizes that need Zip64.
	largestArchive = "2Gi"
	largestSpool   = "1Ti"
	// spoolPerArchive lets one tenant's share of the spool hold an upload and its clean copy.
	spoolPerArchive = 4
)

var publicURLForm = regexp.MustCompile(`^https?://((\*\.)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?$`)

func (c Config) read() (s settings, err error) {
	var errs []error
	blame := func(variable string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", variable, err))
		}
	}
	size := func(variable, text, largest string) int64 {
		quantity, err := resource.ParseQuantity(text)
		if err != nil || quantity.Sign() <= 0 || quantity.Cmp(resource.MustParse(largest)) > 0 {
			blame(variable, fmt.Errorf("%q is no quantity from 1 to %s", text, largest))
		}
		return quantity.Value()
	}
	s.sizes.Code = size("CONSOLE_MAX_CODE_SIZE", c.MaxCodeSize, largestCode)
	s.sizes.Archive = size("CONSOLE_MAX_ARCHIVE_SIZE", c.MaxArchiveSize, largestArchive)
	s.sizes.Unpacked = size("CONSOLE_MAX_UNPACKED_SIZE", c.MaxUnpackedSize, largestArchive)
	s.spoolSize = size("CONSOLE_SPOOL_SIZE", c.SpoolSize, largestSpool)
	if s.spoolSize < spoolPerArchive*s.sizes.Archive {
		blame("CONSOLE_SPOOL_SIZE", fmt.Errorf("%s is less than %d times CONSOLE_MAX_ARCHIVE_SIZE", c.SpoolSize, spoolPerArchive))
	}
	// The directory's own blocks count against the volume's limit too.
	s.spoolSize -= s.spoolSize / 64
	if !publicURLForm.MatchString(c.PublicURL) {
		blame("CONSOLE_PUBLIC_URL", fmt.Errorf("%q is not of the form https://fn.example.com, https://*.fn.example.com or http://host:port, in lower case and with no path", c.PublicURL))
	}
	blame("CONSOLE_LANGUAGES", yaml.UnmarshalStrict([]byte(c.Languages), &s.languages))
	s.quota = c.quota()
	_, err = profile.ParseQuota(s.quota)
	blame("QUOTA_*", err)
	if c.MaxTenants <= 0 || !(c.RequestsPerSecond > 0) {
		errs = append(errs, errors.New("CONSOLE_MAX_TENANTS and CONSOLE_REQUESTS_PER_SECOND must be positive"))
	}
	if owners := append(identity.StandNames(), identity.Demo); c.UnrecordedStand != "" && !slices.Contains(owners, c.UnrecordedStand) {
		blame("CONSOLE_UNRECORDED_STAND", fmt.Errorf("%q is none of %s", c.UnrecordedStand, strings.Join(owners, ", ")))
	}
	s.operators.DemoToken = c.DemoOperator
	blame("CONSOLE_OPERATORS", yaml.UnmarshalStrict([]byte(c.Operators), &s.operators.Rules))
	stands, err := c.stands()
	blame("CONSOLE_STANDS", err)
	if err == nil {
		s.verifier, err = identity.NewVerifier(stands, c.Demo, s.operators)
		errs = append(errs, err)
	}
	return s, errors.Join(errs...)
}

func (c Config) stands() (stands map[string]identity.Stand, _ error) {
	if err := yaml.UnmarshalStrict([]byte(c.Stands), &stands); err != nil {
		return nil, err
	}
	if len(stands) == 0 && !c.Demo && c.KubernetesAddr == "" {
		return nil, errors.New("nobody could sign in: configure a stand, demo mode (CONSOLE_DEMO) or Kubernetes identities (CONSOLE_KUBERNETES_ADDR)")
	}
	secrets := map[string]string{"prod": c.ProdClientSecret, "dev": c.DevClientSecret, "test": c.TestClientSecret}
	for name, stand := range stands {
		// A Secret that was made from a file has that file's last line break.
		stand.ClientSecret = strings.TrimSpace(secrets[name])
		stands[name] = stand
	}
	return stands, nil
}

// quota is the value of an [annotation.Quota].
func (c Config) quota() string {
	var entries []string
	for name, limit := range map[string]string{
		"count/functions.fission.io":    c.QuotaFunctions,
		"count/packages.fission.io":     c.QuotaPackages,
		"count/httptriggers.fission.io": c.QuotaHTTPTriggers,
		"count/timetriggers.fission.io": c.QuotaTimeTriggers,
		"pods":                          c.QuotaPods,
		"requests.cpu":                  c.QuotaCPURequests,
		"limits.cpu":                    c.QuotaCPULimits,
		"requests.memory":               c.QuotaMemoryRequests,
		"limits.memory":                 c.QuotaMemoryLimits,
	} {
		if limit != "" {
			entries = append(entries, name+"="+limit)
		}
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}
