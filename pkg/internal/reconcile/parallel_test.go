package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

func TestAPanicInOneOfSeveralStepsIsItsError(t *testing.T) {
	var finished bool
	err := reconcile.Parallel(
		func() error { finished = true; return nil },
		func() error { panic("a bad object") },
	)
	assert.EqualError(t, err, "panic: a bad object")
	assert.True(t, finished)
}
