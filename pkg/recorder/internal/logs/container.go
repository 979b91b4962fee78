package logs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// container is what a pod's status says of its main container.
type container struct {
	name string
	// startedAt is zero unless it is running.
	startedAt time.Time
	// exits counts how often it has ended, and lastExit is the last of those.
	exits    int
	lastExit exit
	// restarted says that the log of that exit is the previous one.
	restarted bool
	// gone says that the pod has been deleted.
	gone bool
}

// exit is one end of a container. Its text is empty if the platform has stopped it as usual.
type exit struct {
	at   time.Time
	text string
}

func containerOf(pod *corev1.Pod) container {
	status := podstatus.RuntimeStatus(pod)
	c := container{name: status.Name}
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	if running := status.State.Running; running != nil {
		c.startedAt = running.StartedAt.Time
		c.exits = int(status.RestartCount)
		c.restarted = true
	} else if ended != nil {
		c.exits = int(status.RestartCount) + 1
	}
	if ended != nil {
		c.lastExit = exit{at: ended.FinishedAt.Time, text: describeExit(pod, ended)}
	}
	return c
}

func describeExit(pod *corev1.Pod, ended *corev1.ContainerStateTerminated) string {
	if killed := podstatus.OutOfMemory(pod); killed != "" {
		return "The pod ended: " + killed
	}
	if pod.Status.Reason != "" {
		return fmt.Sprintf("The pod ended: %s. %s", pod.Status.Reason, pod.Status.Message)
	}
	if pod.DeletionTimestamp != nil && isStop(pod, ended) {
		return ""
	}
	return fmt.Sprintf("The pod ended: the function's process exited with status %d", ended.ExitCode)
}

// isStop tells the end of a container that was asked to stop from a crash, after which its pod is deleted at once too.
func isStop(pod *corev1.Pod, ended *corev1.ContainerStateTerminated) bool {
	const terminated, killed = 128 + 15, 128 + 9
	// The timestamp is the end of the grace period.
	deleted := pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
	return ended.FinishedAt.After(deleted) || slices.Contains([]int32{0, terminated, killed}, ended.ExitCode)
}
