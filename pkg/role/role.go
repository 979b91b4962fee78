// Package role lists the roles of fission-bundle, and holds the settings that they have in common.
package role

import (
	"errors"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Config is what every role needs, whatever its job.
type Config struct {
	Kube    *rest.Config
	Log     logr.Logger
	Tenancy tenancy.Config
	// MasterKey signs internal calls. Signatures made with OldMasterKey are accepted too, for rotation.
	MasterKey, OldMasterKey []byte
	// MasterKeySecret, if set, is the Secret in the install namespace that they came from. The role follows its changes.
	MasterKeySecret string
	// MetricsAddr serves /metrics, /tenants, /healthz and /readyz. Empty means that nothing does.
	MetricsAddr string
	// PodName tells this replica from the others, and PodIP is where they can reach it.
	PodName, PodIP string
	// MemoryLimit is the container's, in bytes, or 0 if it has none. It sizes the limits on connections and requests.
	MemoryLimit int64
	// LeaseDuration is how long a leader that has stopped renewing its Lease is waited for, in whole seconds.
	// Zero means 15 s.
	LeaseDuration time.Duration
	// QuietPeriod is how long a router, console or webhook that stops goes on listening after a request on a kept-alive
	// connection. Zero means 2 s.
	QuietPeriod time.Duration
}

// Validate names each setting that is wrong.
func (c Config) Validate() error {
	errs := []error{c.Tenancy.Validate()}
	if len(c.MasterKey) == 0 {
		errs = append(errs, errors.New("the master key (FISSION_INTERNAL_AUTH_SECRET) is empty"))
	}
	if c.Tenancy.InstallNamespace == "" {
		errs = append(errs, errors.New("the install namespace (POD_NAMESPACE) is empty"))
	}
	if c.PodName == "" {
		errs = append(errs, errors.New("the replica's name (POD_NAME) is empty"))
	}
	return errors.Join(errs...)
}

// Agent describes the sidecar of function and builder pods. It comes from the FETCHER_* variables.
type Agent struct {
	Image      string
	PullPolicy corev1.PullPolicy
	Resources  corev1.ResourceRequirements
	// InsecureRegistries may be reached by plain HTTP.
	InsecureRegistries []string
	// RouterURL is where functions call each other. The executor sets it.
	RouterURL string
}

// Pods says how a role makes pods in tenants' namespaces.
type Pods struct {
	Agent Agent
	// PullPolicy is the main container's.
	PullPolicy corev1.PullPolicy
	// Patch is the operator's addition to every pod.
	Patch *corev1.PodSpec
	// VolumeSize bounds each volume that the agent shares, and each archive. Nil means no bound.
	VolumeSize *resource.Quantity
	// DisableOwnerReferences leaves objects without an owner. They are still deleted with it, by its labels.
	DisableOwnerReferences bool
}
