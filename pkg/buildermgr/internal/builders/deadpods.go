package builders

import (
	"context"
	"errors"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// unreadyTimeout is how long a pod may stay unready after it has been ready.
const unreadyTimeout = 15 * time.Second

// deleteDeadPods deletes the pods that have ended, which nothing else does, and those that stay unready, so that their
// ReplicaSets make others. It returns when to look again.
func (f *Fleet) deleteDeadPods(ctx context.Context) (again time.Duration, err error) {
	client := f.factory.proc.Kube.CoreV1().Pods(f.tenant.Name())
	for _, pod := range f.pods.List() {
		since, unready := podstatus.UnreadySince(pod)
		left := time.Until(since.Add(unreadyTimeout))
		switch {
		case pod.DeletionTimestamp != nil:
		case podstatus.Ended(pod), unready && left <= 0:
			err = errors.Join(err, managed.Delete(ctx, client, pod))
		case unready && (again == 0 || left < again):
			again = left
		}
	}
	return again, err
}
