package executor

import (
	"net/netip"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/enforcement"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Config is the executor's own settings.
type Config struct {
	// Addr, from --executorPort, is where routers call. All replicas use the same port.
	Addr string
	// Pods comes from RUNTIME_IMAGE_PULL_POLICY, DISABLE_OWNER_REFERENCES and the runtime pod spec patch.
	Pods role.Pods `env:"-"`
	// Components are the other roles that must serve a tenant before it is FissionReady.
	Components []string `env:"FISSION_COMPONENTS" envDefault:"router,buildermgr"`
	// ConsoleInAll gives the console its rights in every labelled tenant, and not only in those that it made.
	ConsoleInAll bool `env:"FISSION_CONSOLE_IN_ALL_TENANTS"`
	// PodRanges are the cluster's, which the NetworkPolicies of isolated tenants leave out of "any address".
	PodRanges []netip.Prefix `env:"FISSION_POD_RANGES"`
	// DNSRanges are name servers that isolated tenants may ask although they are link-local.
	DNSRanges []netip.Prefix `env:"FISSION_DNS_RANGES"`
	// BuilderRanges and BuilderNamespaces are what isolated tenants' builders may reach, and their functions may not.
	BuilderRanges     []netip.Prefix `env:"FISSION_BUILDER_EGRESS_RANGES"`
	BuilderNamespaces []string       `env:"FISSION_BUILDER_EGRESS_NAMESPACES"`
	// NetworkProbe has the leader find out whether the cluster enforces NetworkPolicies.
	NetworkProbe bool `env:"FISSION_NETWORK_PROBE" envDefault:"true"`
	// Timings and ProbeTimings let a test shorten the executor's delays. No flag or variable sets them.
	Timings      Timings      `env:"-"`
	ProbeTimings ProbeTimings `env:"-"`
}

// ProbeTimings are those of the network probe. A field that is zero has its default.
type ProbeTimings = enforcement.Timings

// Timings are the executor's delays and timeouts. A field that is zero has its default.
type Timings = timing.Timings
