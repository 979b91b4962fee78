// Package scale sizes the tests that show a promise with many tenants, calls or bytes.
package scale

import "testing"

// Count returns full, or short if the tests run with -short, as those of `make test` do. Choose short so that the
// fault which the test looks for still shows.
func Count(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}
