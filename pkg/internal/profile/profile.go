// Package profile says what each tenant may have and do. Operators define profiles in the chart's values, and
// choose one by an annotation of the Namespace, which tenants cannot edit.
package profile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	// DefaultName is the profile of a Namespace that names none.
	DefaultName = "default"
	// QuotaName is that of the ResourceQuota that a profile becomes.
	QuotaName = "fission-tenant"

	// minIdleTime gives the routers time to find a new executor, and to tell it which functions are in use.
	minIdleTime = 10 * time.Second

	defaultLogRetention = 7 * 24 * time.Hour
	minLogRetention     = 10 * time.Second
	// maxLogRetention bounds the database's partitions, of which there is one for each day, and a query opens each.
	maxLogRetention = 90 * 24 * time.Hour
)

// Network says whom a tenant's pods may talk to.
type Network string

const (
	// Isolated pods accept calls only from the control plane and their own namespace, and reach no other tenant.
	Isolated Network = "isolated"
	// Open pods get no NetworkPolicy.
	Open Network = "open"
)

// Profile is what one class of tenants may have and do. It is shared, so it must not be changed. Among its numbers, 0
// means that the profile sets no limit. Its [Limits] are never 0.
type Profile struct {
	Name string `json:"-"`
	// Unknown is set on a fallback for a profile that does not exist: the tenant's last, or else the strictest.
	// Nothing is made or changed under it.
	Unknown bool `json:"-"`

	// Quota is the hard limits of a ResourceQuota. They may be written by their [ShortName], which [Parse] resolves.
	Quota corev1.ResourceList `json:"quota,omitempty"`
	// Containers become a LimitRange.
	Containers Containers `json:"containers,omitzero"`
	Network    Network    `json:"network,omitempty"`
	// PodSecurity is the Pod Security level that each final pod must meet.
	PodSecurity string `json:"podSecurity,omitempty"`
	// RuntimeClassName, if set, is given to every pod, whatever the tenant asks for.
	RuntimeClassName string `json:"runtimeClassName,omitempty"`

	// RequestsPerSecond and RequestBurst hold at each router replica.
	RequestsPerSecond float64 `json:"requestsPerSecond,omitempty"`
	RequestBurst      int     `json:"requestBurst,omitempty"`
	// ColdStarts and Builds are how many may be under way at once.
	ColdStarts int `json:"coldStarts,omitempty"`
	Builds     int `json:"builds,omitempty"`
	// Storage is the sum of the archives' sizes.
	Storage resource.Quantity `json:"storage,omitzero"`
	// IdleTime is how long an unused tenant keeps its pods.
	IdleTime metav1.Duration `json:"idleTime,omitzero"`
	// LogRetention is how long lines, invocations and metrics are kept. It is never 0.
	LogRetention metav1.Duration `json:"logRetention,omitzero"`

	Limits `json:",inline"`
}

// Containers are the resources of each container.
type Containers struct {
	DefaultRequests corev1.ResourceList `json:"defaultRequests,omitempty"`
	DefaultLimits   corev1.ResourceList `json:"defaultLimits,omitempty"`
	Max             corev1.ResourceList `json:"max,omitempty"`
}

// Set holds profiles by name. It always has [DefaultName].
type Set map[string]*Profile

// Parse reads a YAML map of profiles, and fills in what each leaves out.
func Parse(text string) (Set, error) {
	var written Set
	if err := yaml.UnmarshalStrict([]byte(text), &written); err != nil {
		return nil, err
	}
	set := Set{DefaultName: nil}
	maps.Copy(set, written)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if set[name] == nil {
			set[name] = &Profile{}
		}
		if err := set[name].complete(name); err != nil {
			errs = append(errs, fmt.Errorf("profile %q: %w", name, err))
		}
	}
	return set, errors.Join(errs...)
}

func (p *Profile) complete(name string) (err error) {
	p.Name = name
	if p.Quota, err = resolveQuota(p.Quota); err != nil {
		return err
	}
	if p.Network == "" {
		p.Network = Isolated
	}
	if p.PodSecurity == "" {
		p.PodSecurity = "baseline"
	}
	if p.LogRetention.Duration == 0 {
		p.LogRetention.Duration = defaultLogRetention
	}
	switch {
	case p.Network != Isolated && p.Network != Open:
		return fmt.Errorf("network is %q, which is neither %s nor %s", p.Network, Isolated, Open)
	case !slices.Contains([]string{"privileged", "baseline", "restricted"}, p.PodSecurity):
		return fmt.Errorf("podSecurity is %q, which is none of privileged, baseline and restricted", p.PodSecurity)
	case p.RequestsPerSecond < 0, min(p.RequestBurst, p.ColdStarts, p.Builds, p.Storage.Sign()) < 0:
		return errors.New("requestsPerSecond, requestBurst, coldStarts, builds and storage must not be negative")
	case p.IdleTime.Duration != 0 && p.IdleTime.Duration < minIdleTime:
		return fmt.Errorf("idleTime is %s, and must be 0s or at least %s", p.IdleTime.Duration, minIdleTime)
	case p.LogRetention.Duration < minLogRetention || p.LogRetention.Duration > maxLogRetention:
		return fmt.Errorf("logRetention is %s, and must be from %s to %gh", p.LogRetention.Duration, minLogRetention, maxLogRetention.Hours())
	default:
		return p.fillDefaults()
	}
}
