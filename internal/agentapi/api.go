package agentapi

import "encoding/json"

// Port is where the agent listens.
const Port = 8000

// Each of these paths takes a sealed POST. See [PodKey].
const (
	// SpecializePath takes a [SpecializeRequest], and answers with nothing.
	SpecializePath = "/v1/specialize"
	// FetchPath takes a [FetchRequest], and answers with nothing.
	FetchPath = "/v1/fetch"
	// UploadPath takes an [UploadRequest], and answers with an [UploadResult].
	UploadPath = "/v1/upload"
	// DescribePath takes nothing, and answers with a [Description].
	DescribePath = "/v1/describe"
)

// The kubelet's probes, which need no seal. An agent is ready once the container beside it answers, and
// [Config.Specialize] has been carried out.
const (
	LivePath  = "/healthz"
	ReadyPath = "/readyz"
)

// Archive says where code is. One of Literal, URL and Image is set.
type Archive struct {
	Literal []byte `json:"literal,omitempty"`
	URL     string `json:"url,omitempty"`
	// Stored says that the URL is the storage service's. The agent signs a request for no other.
	Stored bool `json:"stored,omitempty"`
	// SHA256, if set, is the checksum of what the URL gives, in hex.
	SHA256 string `json:"sha256,omitempty"`
	Image  *Image `json:"image,omitempty"`
}

// Image is an OCI image that holds a tree of code.
type Image struct {
	Reference string `json:"reference"`
	// Digest, if set, is the one that the image must have.
	Digest string `json:"digest,omitempty"`
	// SubPath, if set, is the folder of the image that holds the code.
	SubPath string `json:"subPath,omitempty"`
	// PullSecrets hold a .dockerconfigjson or a .dockercfg. The first that names the registry is used.
	PullSecrets []Object `json:"pullSecrets,omitempty"`
}

// Kind is the kind of an [Object].
type Kind string

// The kinds, as they appear in paths and messages.
const (
	Secret    Kind = "Secret"
	ConfigMap Kind = "ConfigMap"
	// Annotation is one of the Function's own, which holds variables.
	Annotation Kind = "annotation"
)

// Object is a Secret or a ConfigMap of the pod's namespace, or an annotation of the Function.
type Object struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Data includes a ConfigMap's binaryData. In [Config.Specialize] it is left out, and the kubelet mounts the object,
	// unless that is [Object.Inline].
	Data map[string][]byte `json:"data,omitempty"`
}

// Inline reports whether the object always comes with its data, and so is neither read nor mounted.
func (o Object) Inline() bool { return o.Kind == Annotation }

// SpecializeRequest has a function loaded into the runtime.
type SpecializeRequest struct {
	Archive Archive `json:"archive"`
	// Filename is what the code is called in [Config.CodeDir]. A name that has been fetched is not fetched again.
	Filename string `json:"filename"`
	// KeepArchive leaves a zip as it is.
	KeepArchive bool `json:"keepArchive,omitempty"`
	// Files become <folder of their kind>/<namespace>/<name>/<key>.
	Files []Object `json:"files,omitempty"`
	// Variables become the function's environment variables. Of two with the same key, the later one holds.
	Variables []Object `json:"variables,omitempty"`
	// Shared says that the pod may hold other functions too, so that its runtime takes no variables.
	Shared bool `json:"shared,omitempty"`

	// EnvironmentVersion picks the runtime's endpoint: /specialize below 2, and else /v2/specialize.
	EnvironmentVersion int `json:"environmentVersion"`
	// EntryPoint and Metadata are the stock protocol's functionName and FunctionMetadata.
	EntryPoint string          `json:"entryPoint,omitempty"`
	Metadata   json.RawMessage `json:"metadata"`
}

// FetchRequest has a Package's source unpacked for a builder.
type FetchRequest struct {
	Archive  Archive `json:"archive"`
	Filename string  `json:"filename"`
	// Command is the build command. If it names a script in the source, the agent checks that the script can be run.
	Command string `json:"command,omitempty"`
}

// UploadRequest has a build's result stored.
type UploadRequest struct {
	// Filename names the result in [Config.CodeDir].
	Filename string `json:"filename"`
	// KeepArchive stores the result, which must be one file, as it is. Otherwise it is zipped.
	KeepArchive bool `json:"keepArchive,omitempty"`
	// StorageURL is the storage service's, without a path.
	StorageURL string `json:"storageURL"`
	// Push, if set, has the result published as an image instead.
	Push *Push `json:"push,omitempty"`
}

// Push says where a build is published.
type Push struct {
	Repository string `json:"repository"`
	// PublishedRepository, if set, stands for Repository in the result.
	PublishedRepository string   `json:"publishedRepository,omitempty"`
	Secrets             []Object `json:"secrets,omitempty"`
	// InsecureHosts may be reached by plain HTTP, like [Config.InsecureRegistries].
	InsecureHosts []string `json:"insecureHosts,omitempty"`
	// FallBack has the result stored as an archive if the push fails.
	FallBack bool `json:"fallBack,omitempty"`
}

// UploadResult says where a build went.
type UploadResult struct {
	// Archive has a URL and a checksum, or an image and its digest.
	Archive Archive `json:"archive"`
	// PushError says why an archive was stored in place of an image.
	PushError string `json:"pushError,omitempty"`
	// Reusable says that the result holds a [DependencyRecord].
	Reusable bool `json:"reusable,omitempty"`
}

// Description is what a router must know of a pod before it calls the runtime.
type Description struct {
	// Credential is nil if the runtime speaks only the stock protocol. It stays the same for the life of the pod.
	Credential *Credential `json:"credential,omitempty"`
}
