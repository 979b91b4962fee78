package codestore

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	storageService = "the storage service"
	// maxCause bounds what is read of a refusal's body.
	maxCause = 1 << 10
)

// ErrNoArchive is the storage service's 404, which it also gives for an archive of an earlier namespace of the same name.
var ErrNoArchive error = problem.New(http.StatusNotFound, "the storage service does not have this function's code: deploy it again, "+
	"or, if your tenant was restored from a backup, ask your operator to annotate its namespace with %s", annotation.RestoreArchives)

var errElsewhere = problem.New(http.StatusConflict, "this code is stored outside Fission, so the console cannot read it; deploy it here, or ask your operator")

// refusalOf reads a response that is no success.
func refusalOf(response *http.Response) error {
	if response.StatusCode == http.StatusNotFound && response.Request.URL.Query().Has("id") {
		return ErrNoArchive
	}
	cause, _ := io.ReadAll(io.LimitReader(response.Body, maxCause))
	return storageRefusal(response.StatusCode, strings.TrimSpace(string(cause)))
}

// storageRefusal passes on the refusals that name a limit. The others, such as a 401 for the console's own key, would
// mislead the user, and go to the operator's log alone.
func storageRefusal(status int, cause string) error {
	answer := fmt.Errorf("it answered %d %s", status, cause)
	switch status {
	case http.StatusRequestEntityTooLarge:
		// It is the status both for one archive that is too large, and for a namespace's archives in sum.
		if strings.Contains(cause, "namespace") {
			return problem.New(http.StatusForbidden, "the quota of storage is used up: %s; the archives of deleted code are freed later", cause)
		}
		return problem.New(status, "%s refuses the code: %s", storageService, cause)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return problem.New(status, "%s is busy: %s; try again", storageService, cause)
	case http.StatusInsufficientStorage:
		return &problem.Problem{Status: status, Message: "there is no room for the code: " + cause + "; tell your operator", Cause: answer}
	default:
		return problem.Unreachable(storageService, answer)
	}
}
