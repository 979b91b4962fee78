package changes

import (
	"context"
	"slices"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/audit"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// fault makes the create of one resource fail.
type fault struct {
	resource plan.Resource
	err      error
	// stored says that the write took effect all the same.
	stored bool
}

// memoryStore holds the creates that have taken effect and were not deleted. It leaves patches out.
type memoryStore struct {
	fault   fault
	created []plan.Action
}

func (m *memoryStore) Snapshot(_ context.Context, t tenants.Tenant) (*plan.Snapshot, error) {
	snapshot := &plan.Snapshot{
		Tenant:    t,
		Languages: objects.Languages{"python": {Image: "python"}},
		Limits:    plan.Limits{Profile: profile.Limits{Routes: 10}},
	}
	for _, action := range m.created {
		snapshot.Put(action.Resource, action.Object)
	}
	return snapshot, nil
}

func (*memoryStore) Package(context.Context, string, string) (*fv1.Package, error) {
	return &fv1.Package{}, nil
}

func (m *memoryStore) Apply(_ context.Context, action plan.Action) (metav1.Object, error) {
	switch action.Verb {
	case plan.Create:
		fails := action.Resource == m.fault.resource
		if !fails || m.fault.stored {
			action.Object.SetUID(types.UID(action.String()))
			m.created = append(m.created, action)
		}
		if fails {
			return nil, m.fault.err
		}
	case plan.Delete:
		m.created = slices.DeleteFunc(m.created, func(a plan.Action) bool { return a.Object.GetUID() == action.Object.GetUID() })
		return nil, nil
	case plan.Update, plan.Patch:
	}
	return action.Object, nil
}

func (m *memoryStore) resources() (held []plan.Resource) {
	for _, action := range m.created {
		held = append(held, action.Resource)
	}
	return held
}

// The release has been proved, and its commit meets the fault.
func TestWhatACreateLeavesBehind(t *testing.T) {
	refusal, silence := apierrors.NewBadRequest("no"), context.DeadlineExceeded
	proved := []plan.Resource{plan.Packages, plan.Environments, plan.Functions}
	withTrigger := append(slices.Clone(proved), plan.HTTPTriggers)
	whole := append(slices.Clone(withTrigger), plan.Functions)
	for name, c := range map[string]struct {
		fault fault
		left  []plan.Resource
		// final says that the release fails, where otherwise the commit is tried again.
		final bool
	}{
		"nothing fails":                            {left: whole},
		"the trigger is refused":                   {fault{plan.HTTPTriggers, refusal, false}, proved, true},
		"the trigger is stored without an answer":  {fault{plan.HTTPTriggers, silence, true}, proved, false},
		"the Function is refused":                  {fault{plan.Functions, refusal, false}, proved, true},
		"the Function is stored without an answer": {fault{plan.Functions, silence, true}, whole, false},
		"the Function may yet be stored":           {fault{plan.Functions, silence, false}, withTrigger, false},
		"the API server fails, and may store it":   {fault{plan.Functions, apierrors.NewTimeoutError("etcd", 0), false}, withTrigger, false},
	} {
		t.Run(name, func(t *testing.T) {
			store := &memoryStore{}
			s := &session{store: store, now: time.Now, log: logr.Discard(), outcomes: newOutcomes(func(audit.Entry) {})}
			err := s.run(t.Context(), tenants.Tenant{Name: "fission-0123456789abcdef"}, time.Now().Add(time.Hour), func(ctx context.Context, s *session) error {
				request := objects.Request{Mode: objects.CreateOnly, Edit: objects.Edit{Code: &objects.Code{Digest: "code"}}}
				submission, err := plan.Submit(s.snapshot, plan.Deploy{Function: "f", Language: "python", Request: request}, s.now())
				require.NoError(t, err)
				require.NoError(t, s.commit(ctx, submission.Plan))
				release, _ := plan.Next(s.snapshot, "f")
				require.NoError(t, s.carryOut(ctx, plan.Start, release))
				store.fault = c.fault
				return s.carryOut(ctx, plan.Commit, release)
			})
			assert.Equal(t, c.fault.err, err)
			assert.Equal(t, c.final, isFinal(err))
			require.NoError(t, s.finish(t.Context()))
			assert.Equal(t, c.left, store.resources())
		})
	}
}
