package packages

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These are the cases that stem from two writers in a row, which a test against the API server cannot time.
func TestNextBuildStatusAfterChangesSeenTogether(t *testing.T) {
	const pending, running, succeeded, none = fv1.BuildStatusPending, fv1.BuildStatusRunning, fv1.BuildStatusSucceeded, fv1.BuildStatusNone
	for name, c := range map[string]struct {
		reported, found    fv1.BuildStatus
		source, deployment string
		want               fv1.BuildStatus
	}{
		"nothing changed": {succeeded, succeeded, "s1", "d1", succeeded},
		"source and deployment were supplied together": {succeeded, succeeded, "s2", "d2", none},
		"the CLI wrote back an older deployment":       {succeeded, pending, "s1", "d0", pending},
		"a restart came between result and status":     {running, running, "s1", "d2", none},
		"and the source changed meanwhile":             {running, running, "s2", "d2", pending},
		"a deployment came while waiting":              {pending, pending, "s1", "d2", none},
		"the status was lost in a backup":              {succeeded, "", "s1", "d1", none},
	} {
		pkg := &fv1.Package{Spec: fv1.PackageSpec{Source: fv1.Archive{URL: "s1"}, Deployment: fv1.Archive{URL: "d1"}}}
		fields, _ := report{state: c.reported}.status(pkg)
		pkg.Status = fv1.PackageStatus{BuildStatus: c.found, Conditions: fields["conditions"].([]metav1.Condition)}
		pkg.Spec.Source.URL, pkg.Spec.Deployment.URL = c.source, c.deployment
		assert.Equal(t, c.want, nextBuildStatus(pkg), name)
	}
}

// A change of the digests would rebuild every Package on upgrade.
func TestDigestsAreStable(t *testing.T) {
	pkg := &fv1.Package{Spec: fv1.PackageSpec{
		Environment:  fv1.EnvironmentReference{Name: "python"},
		Source:       fv1.Archive{Literal: []byte("code")},
		Deployment:   fv1.Archive{URL: "http://storagesvc/v1/archive?id=1", Checksum: fv1.Checksum{Sum: "abc"}},
		BuildCommand: "build",
	}}
	trim(pkg)
	assert.Equal(t, "source c5b35482de deployment b1d396c84d", contentOf(pkg).condition().Message)
}
