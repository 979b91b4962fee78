// Package reason lists the reasons that the executor gives in the conditions of Functions and Environments, and for
// refusing a request. Code that depends on why something is not ready compares these, and never reads a message.
package reason

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
)

// Reason is the reason of a condition. Users see the values, and doc/functions.md explains them.
type Reason string

// The reasons of conditions that are true.
const (
	Available      Reason = fv1.FunctionReasonReady
	PackageReady   Reason = fv1.FunctionReasonPackageReady
	PoolConfigured Reason = "PoolConfigured"
)

// The reasons that normally pass without anyone's help.
const (
	Listing         Reason = "Listing"
	PackageBuilding Reason = "PackageBuilding"
	PackagePending  Reason = "PackagePending"
	Provisioning    Reason = "Provisioning"
	Starting        Reason = "Starting"
	Upgrading       Reason = "Upgrading"
	Validating      Reason = "Validating"
)

// The reasons that lie in the tenant's objects or in its profile.
const (
	ConfigMapNotFound    Reason = "ConfigMapNotFound"
	EnvironmentNotFound  Reason = "EnvironmentNotFound"
	InvalidSpec          Reason = "InvalidSpec"
	InvalidVariable      Reason = "InvalidVariable"
	NetworkNotIsolated   Reason = "NetworkNotIsolated"
	PackageBuildFailed   Reason = fv1.FunctionReasonPackageFailed
	PackageNotFound      Reason = "PackageNotFound"
	PodRefused           Reason = "PodRefused"
	SecretNotFound       Reason = "SecretNotFound"
	UnknownProfile       Reason = "UnknownProfile"
	VariablesUnsupported Reason = "VariablesUnsupported"
)

// Suspended is the reason of all that was ready when its namespace stopped being a tenant. Triggers have it too.
const Suspended Reason = "Suspended"

// The reasons why a pod did not start.
const (
	ClaimFailed          Reason = "ClaimFailed"
	ContainerFailed      Reason = "ContainerFailed"
	ImagePullFailed      Reason = "ImagePullFailed"
	NotAdmitted          Reason = "NotAdmitted"
	SpecializationFailed Reason = "SpecializationFailed"
	Unschedulable        Reason = corev1.PodReasonUnschedulable
)

// OutOfMemory says that a pod was killed for memory. It is the reason of an Event too.
const OutOfMemory Reason = "OutOfMemory"

// AtCapacity says that a limit is reached. It refuses a request with 429, and appears in no condition.
const AtCapacity Reason = "AtCapacity"
