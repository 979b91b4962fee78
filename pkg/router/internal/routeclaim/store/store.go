// Package store keeps each tenant's route claims in a ConfigMap of the install namespace, which no tenant can
// write and the router can read while the tenant is suspended. The Namespace owns the ConfigMap, so Kubernetes
// deletes it with the namespace. The operator deletes it to free a suspended tenant's claims.
package store

import (
	"context"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// namePrefix is followed by the namespace's UID. The policy fission-route-claims confines the router to it.
	namePrefix = "fission-route-claims-"
	// label has the namespace's name.
	label   = "fission.io/route-claims"
	dataKey = "claims.json"
)

// Store connects a ledger with the stored records and with the namespaces that they belong to.
type Store struct {
	kube    kubernetes.Interface
	tenancy tenancy.Config
	ledger  *routeclaim.Ledger
	log     logr.Logger

	// mu keeps stored and the ledger's records in step. Otherwise a save could find a ConfigMap deleted while the
	// ledger still held its claims, and bring back what the operator has freed. It is taken before the ledger's lock.
	mu sync.Mutex
	// stored has the ConfigMaps by their namespace's UID.
	stored map[types.UID]*corev1.ConfigMap
}

// New returns a store that does nothing until [Store.Follow].
func New(kube kubernetes.Interface, config tenancy.Config, ledger *routeclaim.Ledger, log logr.Logger) *Store {
	return &Store{kube: kube, tenancy: config, ledger: ledger, log: log, stored: map[types.UID]*corev1.ConfigMap{}}
}

// Follow tells the ledger of all namespaces and records until ctx ends. It runs serve once the ledger has both
// lists: before that, a suspended tenant's paths would look free.
func (s *Store) Follow(ctx context.Context, serve func()) {
	namespaces := informer.Namespaces(s.kube.CoreV1().Namespaces())
	namespaces.Trim = trimNamespace
	records := tenancy.Kind[*corev1.ConfigMap]{Resource: "configmaps", Client: tenancy.ClientFor(s.kube.CoreV1().ConfigMaps), LabelSelector: label}

	var watches sync.WaitGroup
	defer watches.Wait()
	listed := make(chan struct{}, 2)
	announce := func() { listed <- struct{}{} }
	watches.Go(func() {
		informer.Follow(ctx, namespaces, metav1.NamespaceAll, s.log, s.namespaceChanged, sync.OnceFunc(announce))
	})
	watches.Go(func() {
		informer.Follow(ctx, records, s.tenancy.InstallNamespace, s.log, s.recordChanged, sync.OnceFunc(announce))
	})
	for range cap(listed) {
		select {
		case <-listed:
		case <-ctx.Done():
			return
		}
	}
	serve()
}

func (s *Store) recordChanged(before, after *corev1.ConfigMap) {
	object := after
	if after == nil {
		object = before
	}
	suffix, ours := strings.CutPrefix(object.Name, namePrefix)
	if !ours {
		return
	}
	name, uid := object.Labels[label], types.UID(suffix)

	s.mu.Lock()
	defer s.mu.Unlock()
	if after == nil {
		delete(s.stored, uid)
		s.ledger.SetRecord(name, uid, nil)
		return
	}
	s.stored[uid] = after
	record, err := routeclaim.DecodeRecord(after.Data[dataKey])
	if err != nil {
		// An empty one still holds the namespace's grants, and is written anew once the tenant is served.
		s.log.Error(err, "cannot read a tenant's stored route claims", "namespace", name, "configMap", after.Name)
		record = routeclaim.NewRecord()
	}
	s.ledger.SetRecord(name, uid, record)
}
