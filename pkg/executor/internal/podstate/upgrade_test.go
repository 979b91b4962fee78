package podstate_test

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"

	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

func TestAPoolGivesNoPodThatHasTheFetcherOrWasNeverChecked(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	n.AddGenericPod("earlier", fix.WithFetcher)
	n.AddGenericPod("unchecked")
	available := func() (names []string) {
		for _, p := range n.PoolSnapshot().Available() {
			names = append(names, p.Name)
		}
		return names
	}
	assert.Equal(t, []string{"unchecked"}, available())
	n.Expose(true)
	n.AddGenericPod("checked")
	assert.Equal(t, []string{"checked"}, available())
}

func TestAFunctionKeepsItsEarlierPodsWhileAnEarlierRouterMayCallThem(t *testing.T) {
	for _, row := range []struct {
		name                string
		leaderFor, lastSeen time.Duration
		pod                 []fix.Edit
		image               string
		kept                bool
	}{
		{"an earlier router reports", time.Hour, time.Second, []fix.Edit{fix.WithFetcher}, "new", true},
		{"a new leader may not have heard it yet", time.Second, time.Hour, []fix.Edit{fix.WithFetcher}, "new", true},
		{"it has stopped", time.Hour, time.Minute, []fix.Edit{fix.WithFetcher}, "new", false},
		{"the pod is of this release", time.Hour, time.Second, nil, "new", false},
		{"the image stays", time.Hour, time.Second, []fix.Edit{fix.WithFetcher}, "node", false},
	} {
		n := fix.NewAt(t, fv1.ExecutorTypePoolmgr, fix.Ago(row.leaderFor))
		n.AddSpecializedPod("warm", row.pod...)
		n.EarlierRouterReports(fix.Ago(row.lastSeen))
		n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image = row.image })
		n.AddGenericPod("generic")
		s := n.Snapshot()
		assert.Equal(t, row.kept, s.Revision.Problem.Is(reason.Upgrading), row.name)
		assert.Equal(t, row.kept || row.image == "node", len(s.Usable()) == 1, row.name)
	}
}
