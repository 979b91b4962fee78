package rosters

import (
	"context"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	writeTimeout   = 15 * time.Second
	catchUpTimeout = time.Second
)

var writeRetries = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

// Change names a version of a roster that the API server has stored.
type Change struct {
	Namespace string `json:"namespace"`
	Version   string `json:"version"`
}

// Writer changes rosters. It needs no lock: a write names the version that it has read, and is repeated if another came first.
type Writer struct {
	Cache *Cache
	// TellReplicas returns once each has run [Cache.CatchUp].
	TellReplicas func(context.Context, Change)
}

// Edit has edit change the namespace's present roster, or a copy of initial if it has none. When it returns, all
// replicas go by the result. It goes on if its caller leaves, so that the outcome is known.
func (w Writer) Edit(ctx context.Context, namespace string, initial access.Roster, edit func(*access.Roster) error) error {
	ctx, cancel := context.WithTimeout(charge(context.WithoutCancel(ctx), namespace), writeTimeout)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	var stored *corev1.ConfigMap
	err := retry.OnError(writeRetries, lostRace, func() (err error) {
		stored, err = w.write(ctx, namespace, initial, edit)
		return err
	})
	if lostRace(err) {
		return problem.New(http.StatusTooManyRequests, "too many changes of keys and members are under way at once; try again")
	} else if err != nil {
		return err
	}
	w.Cache.putAhead(stored)
	w.TellReplicas(ctx, Change{Namespace: namespace, Version: stored.ResourceVersion})
	return nil
}

func (w Writer) write(ctx context.Context, namespace string, initial access.Roster, edit func(*access.Roster) error) (*corev1.ConfigMap, error) {
	client := w.Cache.client.ConfigMaps(namespace)
	object, err := client.Get(ctx, annotation.RosterName, metav1.GetOptions{})
	isNew := apierrors.IsNotFound(err)
	if isNew {
		object = &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: annotation.RosterName, Labels: wellknown.ConsoleLabels()},
			Data:       map[string]string{annotation.RosterKey: initial.Encode()},
		}
	} else if err != nil {
		return nil, err
	}
	roster, err := decode(object)
	if err != nil {
		return nil, err
	}
	if err := edit(roster); err != nil {
		return nil, err
	}
	object.Data[annotation.RosterKey] = roster.Encode()
	if isNew {
		return client.Create(ctx, object, metav1.CreateOptions{})
	}
	return client.Update(ctx, object, metav1.UpdateOptions{})
}

// CatchUp returns once the cache shows the change. So a new key works at once at every replica, and a revoked one
// stops even at a replica whose watch hangs.
func (c *Cache) CatchUp(ctx context.Context, change Change) {
	c.mu.RLock()
	shows := c.showsLocked(change.Namespace, change.Version)
	c.mu.RUnlock()
	if shows {
		return
	}
	ctx, cancel := context.WithTimeout(charge(ctx, change.Namespace), catchUpTimeout)
	defer cancel()
	object, err := c.client.ConfigMaps(change.Namespace).Get(ctx, annotation.RosterName, metav1.GetOptions{})
	if err != nil {
		c.log.Error(err, "cannot read a roster that has changed; the watch will bring it", "namespace", change.Namespace)
		return
	}
	c.putAhead(object)
}

func (c *Cache) putAhead(object *corev1.ConfigMap) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.showsLocked(object.Namespace, object.ResourceVersion) {
		c.putLocked(object, true)
	}
}

func (c *Cache) showsLocked(namespace, version string) bool {
	held, exists := c.byNamespace[namespace]
	return exists && !isOlder(held.object.ResourceVersion, version)
}

// charge gives rosters a share of the API client's rate apart from the tenant's other requests, so that a key which
// floods the console cannot hold up its own revocation.
func charge(ctx context.Context, namespace string) context.Context {
	return apiclient.Charge(ctx, namespace+"/roster")
}
