package changes

import (
	"cmp"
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

// memoryStore holds the creates that have taken effect and were not deleted. It leaves patches out, and collects no
// garbage, so the parts of a deleted Function stay until a later cleanup.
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

func TestWhatACreateLeavesBehind(t *testing.T) {
	refusal, silence := apierrors.NewBadRequest("no"), context.DeadlineExceeded
	parts := []plan.Resource{plan.Environments, plan.Packages, plan.HTTPTriggers}
	whole := append(slices.Clone(parts), plan.Functions)
	for name, c := range map[string]struct {
		fault     fault
		uploadErr error
		// atOnce is what is left after the change, and later what is left after the next cleanup, a day on.
		atOnce, later []plan.Resource
	}{
		"nothing fails":                            {atOnce: whole, later: whole},
		"the code cannot be stored":                {uploadErr: refusal},
		"a part is refused":                        {fault: fault{plan.HTTPTriggers, refusal, false}},
		"a part is stored without an answer":       {fault: fault{plan.Packages, silence, true}},
		"the Function is refused":                  {fault: fault{plan.Functions, refusal, false}},
		"the Function is stored without an answer": {fault: fault{plan.Functions, silence, true}, atOnce: parts},
		"the Function may yet be stored":           {fault: fault{plan.Functions, silence, false}, atOnce: parts},
		"the API server fails, and may store it":   {fault: fault{plan.Functions, apierrors.NewTimeoutError("etcd", 0), false}, atOnce: parts},
	} {
		t.Run(name, func(t *testing.T) {
			store := &memoryStore{fault: c.fault}
			inSession := func(now time.Time, work func(context.Context, *session) error) error {
				s := &session{
					store: store, now: func() time.Time { return now }, log: logr.Discard(),
					moveLargeCode: func(context.Context, *fv1.Package) error { return c.uploadErr },
				}
				err := s.run(t.Context(), tenants.Tenant{Name: "fission-0123456789abcdef"}, time.Now().Add(time.Hour), work)
				require.NoError(t, s.finish(t.Context()))
				return err
			}

			began := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
			err := inSession(began, func(ctx context.Context, s *session) error {
				writes, err := plan.CreateFunction(s.snapshot, objects.Draft{Name: "f", Language: "python"}, s.now())
				require.NoError(t, err)
				return s.commit(ctx, writes)
			})
			assert.Equal(t, cmp.Or(c.uploadErr, c.fault.err), err)
			assert.Equal(t, c.atOnce, store.resources())

			require.NoError(t, inSession(began.Add(24*time.Hour), func(context.Context, *session) error { return nil }))
			assert.Equal(t, c.later, store.resources())
		})
	}
}
