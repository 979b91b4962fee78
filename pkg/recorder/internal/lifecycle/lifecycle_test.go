package lifecycle

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/postgres"
)

func TestANewLeaderFindsWhatBecameOfEachTenantMeanwhile(t *testing.T) {
	var database postgres.Server
	t.Cleanup(database.Close)
	pool := recordstest.Open(t, database.Database(t))
	namespace := func(name string, labelled bool) *corev1.Namespace {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uuid.NewUUID(), Labels: map[string]string{tenancy.ManagedLabel: strconv.FormatBool(labelled)}}}
	}
	lead := func(namespaces map[string]*corev1.Namespace) (states []string) {
		operator := query.ForOperator(pool)
		stored, err := operator.Tenants(t.Context(), records.Active, records.Suspended)
		require.NoError(t, err)
		recordstest.Write(t, pool, func(w *records.Writer) {
			f := &follower{writer: w, known: map[types.UID]records.TenantStatus{}}
			for _, listed := range namespaces {
				f.observeLocked(listed, false)
			}
			f.catchUp(stored, func(name string) *corev1.Namespace { return namespaces[name] })
		})
		all, err := operator.Tenants(t.Context(), records.Active, records.Suspended, records.Deleted)
		require.NoError(t, err)
		for _, tenant := range all {
			states = append(states, tenant.Namespace+" "+string(tenant.State))
		}
		return states
	}

	namespaces := map[string]*corev1.Namespace{"stranger": namespace("stranger", false)}
	for _, name := range []string{"stays", "unlabelled", "gone", "again"} {
		namespaces[name] = namespace(name, true)
	}
	assert.ElementsMatch(t, []string{"stays active", "unlabelled active", "gone active", "again active"}, lead(namespaces))

	namespaces["unlabelled"].Labels = nil
	delete(namespaces, "gone")
	namespaces["again"] = namespace("again", true)
	assert.ElementsMatch(t, []string{"stays active", "unlabelled suspended", "gone deleted", "again deleted", "again active"}, lead(namespaces))
}
