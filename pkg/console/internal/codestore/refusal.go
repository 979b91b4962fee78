package codestore

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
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
var ErrNoArchive = errors.New("the storage service does not have this function's code: deploy it again, " +
	"or, if your tenant was restored from a backup, ask your operator to annotate its namespace with " + annotation.RestoreArchives)

// uploadError reads the error of Fission's storage client, whose text is all that is left of a refusal's status line.
func uploadError(err error) error {
	line, refused := strings.CutPrefix(err.Error(), "Upload error ")
	code, cause, _ := strings.Cut(line, " ")
	status, _ := strconv.Atoi(code)
	if !refused {
		return problem.Unreachable(storageService, err)
	}
	return storageRefusal(status, cause)
}

// downloadError is nil if the response has the archive.
func downloadError(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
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
