package overview

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/recordstore"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

func newOverview() *Overview {
	return &Overview{tenants: map[string]*Tenant{}, synced: func() bool { return true }, settings: Settings{
		Tenancy:    tenancy.Config{InstallNamespace: "fission", StaticNamespaces: []string{"default"}},
		Components: []string{"executor", "router"},
		Records:    recordstore.New(nil, logr.Discard()), Plans: func() []string { return nil },
		Usage: func(context.Context, []string) (map[string]profile.Usage, error) {
			return nil, errors.New("connection refused")
		},
	}}
}

func managed() map[string]string { return map[string]string{tenancy.ManagedLabel: "true"} }

// namespace takes the reasons of the executor's and the router's conditions.
func namespace(name string, labels map[string]string, reasons ...string) *corev1.Namespace {
	made := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	for i, reason := range reasons {
		kind := []corev1.NamespaceConditionType{"fission.io/executor", "fission.io/router"}[i]
		made.Status.Conditions = append(made.Status.Conditions, corev1.NamespaceCondition{Type: kind, Reason: reason, Message: "Quota " + reason})
	}
	return made
}

func TestATenantHasThePhaseOfItsWorstComponent(t *testing.T) {
	deleted := namespace("a", wellknown.ConsoleLabels())
	deleted.DeletionTimestamp = new(metav1.Now())
	for name, row := range map[string]struct {
		namespace *corev1.Namespace
		want      string
	}{
		"new":             {namespace("a", managed()), "registering map[executor:registering router:registering]"},
		"half way":        {namespace("a", managed(), "Active"), "registering map[executor:active router:registering]"},
		"active":          {namespace("a", managed(), "Active", "Active"), "active map[executor:active router:active]"},
		"static":          {namespace("default", nil, "Active", "Active"), "active map[executor:active router:active]"},
		"failed":          {namespace("a", managed(), "Failed"), "failed map[executor:failed router:registering]"},
		"leaving":         {namespace("a", nil, "Active"), "deregistering map[executor:deregistering router:removed]"},
		"stuck leaving":   {namespace("a", nil, "RemovalFailed"), "failed map[executor:failed router:removed]"},
		"suspended":       {namespace("a", wellknown.ConsoleLabels()), "suspended map[executor:removed router:removed]"},
		"label false":     {namespace("a", map[string]string{tenancy.ManagedLabel: "false"}), "suspended map[executor:removed router:removed]"},
		"recorded":        {namespace("a", nil), "suspended map[executor:removed router:removed]"},
		"never a tenant":  {namespace("kube-system", map[string]string{tenancy.ManagedLabel: "false"}), ""},
		"deleted":         {deleted, ""},
		"unlabelled":      {namespace("a", nil), ""},
		"Fission's own":   {namespace("fission", managed()), ""},
		"Kubernetes' own": {namespace("kube-system", managed()), ""},
	} {
		var got string
		if tenant := newOverview().settings.describe(essentials(row.namespace), nil, name == "recorded"); tenant != nil {
			got = fmt.Sprint(tenant.Phase, " ", tenant.Components)
		}
		assert.Equal(t, row.want, got, name)
	}
}

func TestTheCacheHoldsOnlyWhatIsShown(t *testing.T) {
	whole := namespace("a", managed(), "Active", "Active")
	whole.UID, whole.Annotations = "uid", map[string]string{annotation.Profile: "gold", annotation.Quota: "pods=1", annotation.Owner: "ada", corev1.LastAppliedConfigAnnotation: "{}"}
	trimmed, settings := essentials(whole), newOverview().settings
	assert.Equal(t, settings.describe(whole, nil, false), settings.describe(trimmed, nil, false))
	assert.NotContains(t, trimmed.Annotations, corev1.LastAppliedConfigAnnotation)
}

func TestTheLastErrorOutlastsARecoveryButNotTheNamespace(t *testing.T) {
	o := newOverview()
	lastError := func(observed *corev1.Namespace) *LastError {
		o.observe(observed)
		return o.page(Query{}).Tenants[0].LastError
	}
	first := lastError(namespace("a", managed(), "Active", "Failed"))
	require.NotNil(t, first)
	assert.Equal(t, LastError{Component: "router", Message: "Quota Failed", At: first.At}, *first)
	assert.Same(t, first, lastError(namespace("a", managed(), "Active", "Failed")))
	assert.Same(t, first, lastError(namespace("a", managed(), "Active", "Active")))
	assert.NotSame(t, first, lastError(namespace("a", managed(), "Active", "Failed")))

	successor := namespace("a", managed())
	successor.UID = "another"
	assert.Nil(t, lastError(successor))
	o.forget("a")
	assert.Empty(t, o.page(Query{}).Tenants)
}

func crowded(tenants int) *Overview {
	o := newOverview()
	for i := range tenants - 2 {
		o.observe(namespace(fmt.Sprintf("team-%04d", i), managed(), "Active", "Active"))
	}
	o.observe(namespace(identity.Namespace("ada"), managed(), "Active", "Active"))
	o.observe(namespace("zoo", managed(), "Failed"))
	return o
}

func TestAThousandTenantsAreSearchedAndPagedWithoutTheExecutor(t *testing.T) {
	o := crowded(1000)
	for query, want := range map[Query][]any{
		{Limit: 3}:                           {1000, "zoo", identity.Namespace("ada"), "team-0000"},
		{Offset: 998}:                        {1000, "team-0996", "team-0997"},
		{Offset: 5000}:                       {1000},
		{Phase: "active", Limit: 1}:          {999, identity.Namespace("ada")},
		{Search: " TEAM-01 ", Limit: 1}:      {100, "team-0100"},
		{Search: "executor  quota"}:          {1, "zoo"},
		{Search: "quota", Phase: "active"}:   {0},
		{Search: "default", Phase: "failed"}: {1, "zoo"},
		{Search: "ada "}:                     {1, identity.Namespace("ada")},
	} {
		page, err := o.Find(t.Context(), query)
		require.NoError(t, err)
		got := []any{page.Matching}
		for _, tenant := range page.Tenants {
			got = append(got, tenant.Namespace)
		}
		assert.Equal(t, want, got, "%+v", query)
		assert.Equal(t, map[tenancy.Phase]int{"active": 999, "failed": 1}, page.Phases)
		assert.Contains(t, page.UsageError, "connection refused")
	}
	assert.Len(t, o.page(Query{}).Tenants, 50)
}

func BenchmarkPage(b *testing.B) {
	for _, tenants := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(tenants), func(b *testing.B) {
			o := crowded(tenants)
			b.ReportAllocs()
			for b.Loop() {
				o.page(Query{})
			}
		})
	}
}
