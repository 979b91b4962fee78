package problem

import (
	"errors"
	"net/http"

	"github.com/fission-mt/fission-mt/internal/archive"
)

// OfArchive turns an error of package archive into a problem, whose message begins with the prefix.
func OfArchive(prefix string, err error) error {
	if known, ok := errors.AsType[*Problem](err); ok {
		return known
	} else if errors.Is(err, archive.ErrTooLarge) {
		return New(http.StatusRequestEntityTooLarge, "%s%v", prefix, err)
	}
	return Invalid("%s%v", prefix, err)
}
