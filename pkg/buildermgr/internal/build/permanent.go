package build

import (
	"errors"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// permanentError is an error that another attempt would repeat.
type permanentError struct{ error }

func isPermanent(err error) bool {
	if failure, answered := errors.AsType[*agentapi.Error](err); answered {
		return failure.Code != agentapi.Unavailable
	}
	return errors.As(err, &permanentError{})
}
