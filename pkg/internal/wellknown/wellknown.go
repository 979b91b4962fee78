// Package wellknown holds the labels, annotations, container names and ports by which the roles recognize each
// other's objects in a tenant's namespace.
package wellknown

import fv1 "github.com/fission/fission/pkg/apis/core/v1"

// Label selectors.
const (
	// BuilderSelector selects the Deployments, Services and pods of builders.
	BuilderSelector = "owner=buildermgr"
	// FunctionSelector selects the Deployments, Services, autoscalers and pods of pools and functions.
	FunctionSelector = fv1.EXECUTOR_TYPE + " in (poolmgr,newdeploy,container)"
	// ServedSelector selects the pods that routers watch.
	ServedSelector = fv1.SERVED_LABEL + "=" + fv1.SERVED_VALUE
)

// Annotations on pods.
const (
	// AgentAnnotation, with the value "true", marks a pod whose sidecar is our agent. The pods of stock Fission and of earlier
	// releases have upstream's fetcher instead, and container functions have no sidecar.
	AgentAnnotation = "fission.io/agent"
	// CredentialsAnnotation holds the fingerprint of the pod's account and keys.
	CredentialsAnnotation = "fission.io/credentials" //nolint:gosec // The name of an annotation.
	// MainContainerAnnotation names the runtime or the builder, for us and for kubectl.
	MainContainerAnnotation = "kubectl.kubernetes.io/default-container"
	// PortAnnotation replaces [RuntimePort].
	PortAnnotation = "fission.io/port"
	// RestartsAnnotation holds the restart count of the pod's runtime when it was specialized.
	RestartsAnnotation = "fission.io/runtime-restarts"
	// LoadedAnnotationPrefix and a function's UID mark each function in a pod of an infinite
	// environment. The value is "<generation>/<revision>".
	LoadedAnnotationPrefix = "loaded.fission.io/"
)

// KeysDigestAnnotation on buildermgr's RoleBinding holds the SHA-256 of the keys that the executor last wrote in the
// namespace.
const KeysDigestAnnotation = "fission.io/keys-sha256"

// AgentContainer is the name of a pod's sidecar. It is that of stock Fission's, which the CLI and tenants' pod specs know.
const AgentContainer = "fetcher"

// At this path, with these parameters, the storage service gives a tenant the deployment literal of one of its Packages.
const (
	LiteralPath              = "/v1/literal"
	LiteralPackageParameter  = "package"
	LiteralChecksumParameter = "sha256"
)

// The ports on which a pod's main container listens.
const (
	BuilderPort = 8001
	RuntimePort = 8888
)
