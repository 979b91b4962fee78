package store

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
)

const (
	// defaultSaveInterval gathers a tenant's changes into one write.
	defaultSaveInterval = time.Second
	// maxWritesPerSecond leaves the API client to the writes that routes wait for, when many tenants arrive.
	maxWritesPerSecond = 25
	writeTimeout       = 10 * time.Second
	// lastSaveTimeout bounds how long a leader that stops keeps its successor waiting.
	lastSaveTimeout = 2 * time.Second
)

// Save writes the records that have changed at each interval (a second if zero) until ctx ends, and then once more. It
// is for the leader. No route waits for it.
func (s *Store) Save(ctx context.Context, interval time.Duration) {
	limiter := rate.NewLimiter(maxWritesPerSecond, maxWritesPerSecond)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(cmp.Or(interval, defaultSaveInterval)):
			s.saveChanged(ctx, limiter)
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	s.saveChanged(last, rate.NewLimiter(rate.Inf, 0))
}

// saveChanged gives each tenant one write at most, so that a busy one cannot hold up the others.
func (s *Store) saveChanged(ctx context.Context, limiter *rate.Limiter) {
	var failures int
	var failure error
	for _, owner := range s.ledger.TakeChanged() {
		err := s.save(ctx, limiter, owner)
		if err == nil {
			continue
		}
		owner.MarkChanged()
		// These say only that the watch lags behind the ConfigMap.
		stale := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
		if !stale && ctx.Err() == nil {
			failures++
			failure = err
		}
	}
	if failure != nil {
		s.log.Error(failure, "cannot store route claims; retrying", "tenants", failures)
	}
}

func (s *Store) save(ctx context.Context, limiter *rate.Limiter, owner *routeclaim.Owner) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	name, uid := owner.Namespace()
	s.mu.Lock()
	stored := s.stored[uid]
	record := owner.Record()
	s.mu.Unlock()
	if record == nil {
		return nil
	}
	text, omitted := record.Encode()
	if stored != nil && stored.Data[dataKey] == text {
		return nil
	}
	if omitted > 0 {
		s.log.Info("a tenant's youngest route claims do not fit its record, and may lapse if it is suspended", "namespace", name, "claims", omitted)
	}

	if err := limiter.Wait(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	client, data := s.kube.CoreV1().ConfigMaps(s.tenancy.InstallNamespace), map[string]string{dataKey: text}
	if stored != nil {
		_, err := client.Update(ctx, &corev1.ConfigMap{ObjectMeta: stored.ObjectMeta, Data: data}, metav1.UpdateOptions{})
		return err
	}
	_, err := client.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: namePrefix + string(uid), Labels: map[string]string{label: name},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: name, UID: uid}},
		},
		Data: data,
	}, metav1.CreateOptions{})
	return err
}
