// Package workload is what the components agree on about the pods in a tenant's namespace: their names and
// labels, how they are composed and kept, how their fetcher is called, and when one may get traffic.
package workload

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// BuilderSelector selects the Deployments, Services and pods of builders.
	BuilderSelector = "owner=buildermgr"
	// FunctionSelector selects the Deployments, Services, autoscalers and pods of pools and functions.
	FunctionSelector = fv1.EXECUTOR_TYPE + " in (poolmgr,newdeploy,container)"

	// CredentialsAnnotation on a pod holds the fingerprint of its account and keys.
	CredentialsAnnotation = "fission.io/credentials" //nolint:gosec // The name of an annotation.
	// MainContainerAnnotation on a pod names the runtime or the builder, for us and for kubectl.
	MainContainerAnnotation = "kubectl.kubernetes.io/default-container"

	hashLength = 10
)

// Hash is a short digest of the values' JSON.
func Hash(values ...any) string {
	digest := sha256.New()
	// API types and strings always encode.
	_ = json.NewEncoder(digest).Encode(values)
	return hex.EncodeToString(digest.Sum(nil))[:hashLength]
}

// LabelValue returns an object's name as a label's value: itself, unless it is too long.
func LabelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return Name(name, Hash(name))
}

// ContainerName returns an object's name as a container's: itself, unless a container cannot have it.
func ContainerName(name string) string {
	if name != FetcherContainer && len(validation.IsDNS1123Label(name)) == 0 {
		return name
	}
	return Name(name, Hash(name))
}

// Name joins the words into a DNS label, by replacing dots and by cutting all but the last word to fit.
// The last word must make it unique.
func Name(words ...string) string {
	last := len(words) - 1
	head := strings.ReplaceAll(strings.Join(words[:last], "-"), ".", "-")
	head = head[:min(len(head), validation.DNS1123LabelMaxLength-len(words[last])-1)]
	return strings.TrimRight(head, "-") + "-" + words[last]
}

// ExecutorType is the function's executor, which is poolmgr unless it names another.
func ExecutorType(fn *fv1.Function) fv1.ExecutorType {
	return cmp.Or(fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType, fv1.ExecutorTypePoolmgr)
}
