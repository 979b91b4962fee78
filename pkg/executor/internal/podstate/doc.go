// Package podstate holds what the executor knows of one tenant: its pods by owner, each in a [Phase], and the few facts
// about their Functions and Environments that no object records. It is the only state that the executor's packages share.
//
// Nobody else holds its lock. A reader takes a snapshot, which is a consistent copy, and decides at leisure. By the
// time that it acts the copy may be out of date, so each change that could then do harm names what its caller saw, and
// is refused if that no longer holds. The caller takes a new snapshot and decides again. These are the races:
//
//   - A planner finds a generic pod that should go, while a cold start claims it. Both are transitions from [Generic],
//     and only the first succeeds.
//   - The reaper finds a pod idle, while a cold start hands it to a router. [Pods.HandOut] needs the pod to be [Serving]
//     and marks it as used, and the reaper's [Transition] needs it to be unused since the snapshot.
//   - The reaper ends a function's pod, while a cold start transfers it to another function. [Pods.BeginTransfer] needs
//     the pod to be [Serving], and the reaper's [Transition] needs it to be still its owner's and in no transfer.
//   - A planner finds the tenant idle, while a request arrives. [Store.ConfirmAsleep] either fails, or makes sure that
//     the request has every workload planned again.
//   - The API server rejects a Deployment, while the tenant corrects the spec. The result names the [Validation] epoch
//     that it belongs to, and is dropped if another has begun.
//   - The watch delivers a pod as it was before our own write. Answers to writes are recorded too, and an older
//     resource version never replaces a newer one.
package podstate
