package provision

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/role"
)

const (
	// provisionedLabel marks what we made, and so may remove.
	provisionedLabel    = "fission.io/provisioned"
	provisionedSelector = provisionedLabel + "=true"
)

// grantee is an account that has rights in each tenant. The chart's ClusterRoles and admission policies
// know these names.
type grantee string

// Each trigger role is a grantee too.
const (
	executor   grantee = role.Executor
	router     grantee = role.Router
	buildermgr grantee = role.Buildermgr
	// console has rights in the namespaces that it made, and in labelled ones if it serves Kubernetes identities.
	console grantee = role.Console
	// recorder has rights only in an install that runs it.
	recorder grantee = role.Recorder
	// fetcher and builder are the accounts of the tenant's own pods. They have no rights, and their pods no token.
	fetcher grantee = "fetcher"
	builder grantee = "builder"
)

func (g grantee) account() string { return "fission-" + string(g) }
func (g grantee) binding() string { return "fission-tenant-" + string(g) }

func provisioned(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{provisionedLabel: "true"}}
}

func isProvisioned(object metav1.Object) bool { return object.GetLabels()[provisionedLabel] == "true" }

func roleBinding(namespace, installNamespace string, g grantee) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: provisioned(namespace, g.binding()),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: g.account() + "-tenant-workload"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: installNamespace, Name: g.account()}},
	}
}

func serviceAccount(namespace string, g grantee) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: provisioned(namespace, g.account()), AutomountServiceAccountToken: new(false)}
}

func keysSecret(master keys.Pair, namespace string, uid types.UID) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: provisioned(namespace, fv1.TenantAuthKeysSecret), Data: map[string][]byte{}}
	for field, service := range map[string]hmac.Service{
		fv1.TenantAuthFetcherKey: hmac.ServiceFetcher,
		fv1.TenantAuthBuilderKey: hmac.ServiceBuilder,
		fv1.TenantAuthStorageKey: hmac.ServiceStoragesvc,
	} {
		pair := master.Tenant(service, namespace, uid)
		secret.Data[field] = []byte(hmac.EncodeKeyForEnv(pair.Current))
		if pair.Old != nil {
			secret.Data[field+"Old"] = []byte(hmac.EncodeKeyForEnv(pair.Old))
		}
	}
	return secret
}
