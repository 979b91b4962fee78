// Package invoke is how the control plane calls a function through the router's internal listener.
package invoke

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// PathPrefix begins the path of every [Target]. Upstream's /fission-function/ leaves out the namespace
// "default", so there a function's name and a subpath can pass for another tenant's function.
const PathPrefix = "/fission-invoke/"

const (
	// VersionHeader holds a [Version]. A router that knows no such generation of that function, nor a later one,
	// refuses the call with [ReasonOutdated]. Such a call is made for the function's author, so its errors quote the cause.
	VersionHeader = "X-Fission-Function-Version"
	// ReasonOutdated passes once the router's watch, or the caller, has caught up.
	ReasonOutdated = "version_unknown"

	// ComponentHeader marks the router's own errors, and names the component at fault.
	ComponentHeader = "X-Fission-Component"
	// ReasonHeader goes with it. It repeats the body's reason, since the reply to a HEAD has no body.
	ReasonHeader = "X-Fission-Reason"
)

// Version names one generation of one life of a function.
func Version(function types.UID, generation int64) string {
	return string(function) + "/" + strconv.FormatInt(generation, 10)
}

// Satisfies reports whether the function, at that generation, is what the [Version] asks for.
func Satisfies(function types.UID, generation int64, version string) bool {
	uid, number, _ := strings.Cut(version, "/")
	wanted, err := strconv.ParseInt(number, 10, 64)
	return err == nil && types.UID(uid) == function && generation >= wanted
}

// Target names a function of one life of one namespace.
type Target struct {
	Namespace    string
	NamespaceUID types.UID
	Function     string
}

// Path is where the function answers. A subpath may follow it, after a slash.
func (t Target) Path() string {
	return PathPrefix + t.Namespace + "/" + string(t.NamespaceUID) + "/" + t.Function
}

// Parse splits a path that has not been cleaned, so that no dot segment in the subpath can change the target.
func Parse(path string) (target Target, subpath string, ok bool) {
	rest, ok := strings.CutPrefix(path, PathPrefix)
	parts := append(strings.SplitN(rest, "/", 4), "")
	if !ok || len(parts) < 4 || parts[0] == "" || parts[1] == "" || parts[2] == "" {
		return Target{}, "", false
	}
	return Target{Namespace: parts[0], NamespaceUID: types.UID(parts[1]), Function: parts[2]}, "/" + parts[3], true
}
