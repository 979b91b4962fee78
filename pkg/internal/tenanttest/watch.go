package tenanttest

import (
	"k8s.io/apimachinery/pkg/watch"
	k8stesting "k8s.io/client-go/testing"
)

// CopyEvents gives each watch of a fake client its own copy of an object, as an API server does. The fake would hand
// out the one that it stores, which an informer then trims while others read it.
func CopyEvents(client k8stesting.FakeClient) {
	client.PrependWatchReactor("*", func(action k8stesting.Action) (bool, watch.Interface, error) {
		source, err := client.Tracker().Watch(action.GetResource(), action.GetNamespace())
		if err != nil {
			return true, nil, err
		}
		return true, copyingWatch(source), nil
	})
}

// copyingWatch is not watch.Filter, whose goroutine stays if nobody takes the last event.
func copyingWatch(source watch.Interface) watch.Interface {
	events := make(chan watch.Event)
	copies := watch.NewProxyWatcher(events)
	go func() {
		defer source.Stop()
		for {
			select {
			case <-copies.StopChan():
				return
			case event := <-source.ResultChan():
				select {
				case <-copies.StopChan():
					return
				case events <- *event.DeepCopy():
				}
			}
		}
	}()
	return copies
}
