// Package invoke is the protocol of the router's internal listener, through which the control plane calls functions:
// the paths, the headers and the signature. The router, the console and the trigger roles share it.
package invoke

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// PathPrefix begins the path of every [Target]. We do not use upstream's /fission-function/, which leaves out the
// namespace "default": there the function "a" of "default" with the subpath "/b" is also the function "b" of "a".
const PathPrefix = "/fission-invoke/"

const (
	// VersionHeader holds a [Version]. A router that knows no such generation of that function, nor a later one,
	// refuses the call with [ReasonOutdated]. Such a call is made for the function's author, so its errors quote the cause.
	VersionHeader = "X-Fission-Function-Version"
	// ReasonOutdated is temporary: it ends once the router's watch, or the caller, has caught up.
	ReasonOutdated = "version_unknown"

	// CallerURLHeader holds the host and the escaped path, as in "example.com/fn/a", that the caller of a relayed call has
	// used. The function sees them in place of the internal listener's.
	CallerURLHeader = "X-Fission-Function-Caller-Url"
	// ParamsHeader holds, as a form, the parameters of the route by which a relayed call came.
	ParamsHeader = "X-Fission-Function-Params"
	// TriggerHeader holds a records.Trigger and, after a slash, the name of its object if it has one.
	TriggerHeader = "X-Fission-Function-Trigger"

	// ReasonOutOfMemory says that the function's runtime was killed for memory during the call.
	ReasonOutOfMemory = "out_of_memory"

	// ComponentHeader marks the router's own errors, and names the component at fault.
	ComponentHeader = "X-Fission-Component"
	// ReasonHeader goes with it. It repeats the body's reason, since the reply to a HEAD has no body.
	ReasonHeader = "X-Fission-Reason"
)

// Version names one generation of a function. The UID tells the function from an earlier one of the same name.
func Version(function types.UID, generation int64) string {
	return string(function) + "/" + strconv.FormatInt(generation, 10)
}

// Satisfies reports whether the function, at that generation, is what the [Version] asks for.
func Satisfies(function types.UID, generation int64, version string) bool {
	uid, number, _ := strings.Cut(version, "/")
	wanted, err := strconv.ParseInt(number, 10, 64)
	return err == nil && types.UID(uid) == function && generation >= wanted
}

// Target names a function. The UID tells its namespace from an earlier one of the same name.
type Target struct {
	Namespace    string
	NamespaceUID types.UID
	Function     string
}

// Path is where the function answers. A subpath may follow it, after a slash.
func (t Target) Path() string {
	return PathPrefix + t.Namespace + "/" + string(t.NamespaceUID) + "/" + t.Function
}

// Parse splits a request's path into the target and the subpath. Pass the path as it was sent: in a cleaned one, a dot
// segment of the subpath would already have changed the target.
func Parse(path string) (target Target, subpath string, ok bool) {
	rest, ok := strings.CutPrefix(path, PathPrefix)
	parts := append(strings.SplitN(rest, "/", 4), "")
	if !ok || len(parts) < 4 || parts[0] == "" || parts[1] == "" || parts[2] == "" {
		return Target{}, "", false
	}
	return Target{Namespace: parts[0], NamespaceUID: types.UID(parts[1]), Function: parts[2]}, "/" + parts[3], true
}
