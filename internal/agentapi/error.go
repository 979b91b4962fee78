package agentapi

import (
	"encoding/json"
	"errors"
)

// Code says why the agent could not do what it was asked.
type Code string

// The codes of an [Error].
const (
	// Unavailable is worth another try: a server could not be reached, broke off, or said that it is busy.
	Unavailable Code = "Unavailable"
	// Refused says that a server will not give or take the archive, as with a 404 or a tenant's full storage.
	Refused Code = "Refused"
	// InvalidArchive covers a wrong checksum, a damaged archive, an entry that leaves it, and one past a limit.
	InvalidArchive Code = "InvalidArchive"
	// InvalidBuild says that a build's script cannot be run, or that its result is missing or cannot be packed.
	InvalidBuild Code = "InvalidBuild"
	// InvalidVariable says that a value cannot be that of an environment variable.
	InvalidVariable Code = "InvalidVariable"
	// VariablesUnsupported says that the function has variables, and its runtime cannot take them.
	VariablesUnsupported Code = "VariablesUnsupported"
	// Unauthenticated is the refusal that [Config.RequireAuthentication] asks for.
	Unauthenticated Code = "Unauthenticated"
	// LoadFailed says that the runtime did not load the function. The message is the runtime's.
	LoadFailed Code = "LoadFailed"
	// Internal is any other failure in the pod, such as a full volume.
	Internal Code = "Internal"
)

// Error is how an agent fails: in a sealed reply, or as JSON in its container's termination message, which Kubernetes
// cuts at 4 KiB.
type Error struct {
	Code Code `json:"code"`
	// Message is for the tenant. It may have several lines, and never holds a Secret's value.
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// HasCode reports whether err is an agent's, with that code.
func HasCode(err error, code Code) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == code
}

// ParseTermination returns the error with which an agent has exited, or nil if the termination message is no such thing.
func ParseTermination(message string) *Error {
	var failure Error
	if json.Unmarshal([]byte(message), &failure) != nil || failure.Code == "" {
		return nil
	}
	return &failure
}
