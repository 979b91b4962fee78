package pods

import (
	"fmt"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// refusal has the executor's type of error, so that callers need not tell the router's refusals from the executor's.
func refusal(reason executorapi.Reason, message string) error {
	return &executorapi.Error{Reason: reason, Message: message, Hint: message}
}

func errOverloaded(format string, limit any) error {
	return refusal(executorapi.CapacityExceeded, fmt.Sprintf(format, limit))
}

func errStartTimeout(timeout time.Duration) error {
	return refusal(executorapi.SpecializationFailed, fmt.Sprintf("no pod became ready within %s", timeout))
}

func errFunctionGone() error {
	return refusal(executorapi.NotFound, "the function is no longer served")
}
