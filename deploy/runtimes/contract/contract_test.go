package contract

import (
	"slices"
	"testing"
)

// row is one promise of the contract. It gets a pod that serves the probe and has the credential, and which all rows share.
// A row that needs a pod in another state starts its own.
type row struct {
	name  string
	check func(p pod)
}

func TestContract(t *testing.T) {
	table := slices.Concat(handshakeRows, requestRows, replyRows, errorRows, logRows, processRows)
	for _, l := range languages {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			shared := pod{T: t, probe: newProbe(t, l)}.serve(nil)
			for _, r := range table {
				t.Run(r.name, func(t *testing.T) {
					p := shared
					p.T = t
					r.check(p)
				})
			}
		})
	}
}
