package store

import (
	"context"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// FunctionsOnEarlierPods returns the functions that a pod of a release without the agent serves.
func (s *Store) FunctionsOnEarlierPods(ctx context.Context, namespace string) (sets.Set[types.UID], error) {
	served, err := s.Clients.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: fv1.SERVED_LABEL})
	if err != nil {
		return nil, err
	}
	functions := sets.New[types.UID]()
	for _, pod := range served.Items {
		if !podstatus.HasAgent(&pod) {
			functions.Insert(types.UID(pod.Labels[fv1.FUNCTION_UID]))
		}
	}
	return functions, nil
}
