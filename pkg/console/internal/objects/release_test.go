package objects

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Another replica may finish the deploy, and must tell a setting that stays from one that gets its default.
func TestARequestIsReadBackFromItsRecord(t *testing.T) {
	for name, request := range map[string]Request{
		"nothing is given": {Mode: UpdateOnly},
		"all the defaults": {Mode: CreateOrReplace, Edit: Edit{}.Whole(), Traffic: new(0)},
		"values": {
			Mode: CreateOnly, Precondition: Precondition{Match: []string{`"a"`}, Absent: true},
			Edit: Edit{Env: map[string]string{"A": "<\"é\">\n", "B": ""}, TTL: time.Minute, Public: new(true)},
		},
	} {
		written := Release{Function: "f", Number: 2, State: Pending, Request: &request}
		read, ok := ReleaseOf(written.NewPackage("tenant", "f-pkg", fv1.Archive{}))
		require.True(t, ok, name)
		read.Package = nil
		assert.Equal(t, written, read, name)
	}
}

func TestASpoiltRecordIsNoRelease(t *testing.T) {
	for state, record := range map[State]string{Kept: "not JSON", Current: "", Pending: `{"number":1}`, Failed: `{"number":1}`} {
		pkg := Release{Function: "f", State: state}.NewPackage("tenant", "f-pkg", fv1.Archive{})
		Annotate(pkg, ReleaseAnnotation, record)
		_, ok := ReleaseOf(pkg)
		assert.False(t, ok, state)
	}
}
