package agentapi

import "path"

// The agent's environment variables. The keys are the tenant's, in hex.
const (
	PodUIDVariable    = "POD_UID"
	PodNameVariable   = "POD_NAME"
	NamespaceVariable = "POD_NAMESPACE"
	// KeyVariable and OldKeyVariable hold the keys from which [NewPodKey] derives. The old one may be missing.
	KeyVariable    = "FISSION_FETCHER_KEY"
	OldKeyVariable = "FISSION_FETCHER_KEY_OLD"
	// StorageKeyVariable and OldStorageKeyVariable hold the keys that sign requests to the storage service.
	StorageKeyVariable    = "FISSION_STORAGE_KEY"
	OldStorageKeyVariable = "FISSION_STORAGE_KEY_OLD"
)

// The folders that the agent shares with the runtime, at the stock paths.
const (
	SecretsDir    = "/secrets"
	ConfigMapsDir = "/configs"
)

// The folders that only the agent's container has.
const (
	// StateDir outlasts a restart of the agent.
	StateDir = "/var/run/fission/state"
	// InputsDir is where the kubelet mounts the objects of [Config.Specialize].
	InputsDir = "/var/run/fission/inputs"
)

// InputPath is where in [InputsDir] the object is mounted. A pull secret that does not exist is an empty folder.
func (o Object) InputPath() string { return path.Join(string(o.Kind), o.Name) }

// ServeCommand is the first argument of an agent in a tenant's pod. The second is a [Config], as JSON.
const ServeCommand = "serve"

// Config is how an agent is started.
type Config struct {
	// Builder says that the container beside the agent is a builder, and not a runtime.
	Builder bool `json:"builder,omitempty"`
	// CodeDir is the folder that the agent shares with that container, for code.
	CodeDir string `json:"codeDir"`
	// MaxBytes, if positive, bounds an archive, and what it unpacks to.
	MaxBytes int64 `json:"maxBytes,omitempty"`
	// InsecureRegistries may be reached by plain HTTP.
	InsecureRegistries []string `json:"insecureRegistries,omitempty"`
	// RequireAuthentication says that nothing in the network keeps other tenants from the pod. The agent then exits with
	// [Unauthenticated] if the container beside it would serve any caller.
	RequireAuthentication bool `json:"requireAuthentication,omitempty"`
	// RouterURL, if set, is where the pod's function can call its tenant's others. It has no path.
	RouterURL string `json:"routerURL,omitempty"`
	// Specialize, if set, is carried out before the agent is ready. If that fails, the agent exits.
	Specialize *SpecializeRequest `json:"specialize,omitempty"`
}
