package plan

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// MaxCleanupRounds is how often [Cleanup] must be called until nothing is left to do: an expired Function leaves its
// parts to the second round, and its trigger leaves a route lock to the third.
const MaxCleanupRounds = 3

// Cleanup finishes what commits have begun, removes what never got its commit, and deletes the functions that have
// expired. The package's documentation has its rules. Its plans are carried out in order, and one that fails stops no other.
func Cleanup(s *Snapshot, now time.Time) []Plan {
	var plans []Plan
	replaced := sets.New[string]()
	for _, fn := range list[*fv1.Function](s, Functions) {
		replaced.Insert(replacedPackages(fn)...)
	}
	for _, p := range s.parts() {
		switch {
		case !p.unused() && (p.pending() || p.hasWrongOwners()):
			plans = append(plans, Plan{p.settle()})
		case s.orphaned(p), p.unused() && (hasPassed(p.pendingUntil(), now) || replaced.Has(string(p.GetUID()))):
			plans = append(plans, Plan{p.delete()})
		}
	}

	// Of several functions that expire together, the last one takes their Environment along.
	remaining := s
	for _, fn := range list[*fv1.Function](s, Functions) {
		if hasPassed(objects.Expiry(fn), now) {
			plans = append(plans, remaining.deleteFunction(fn))
			remaining = remaining.without(Plan{remove(Functions, fn)})
		}
	}
	// A route lock lives in another namespace than its Function, which therefore cannot own it.
	needed := sets.New[string]()
	for _, trigger := range list[*fv1.HTTPTrigger](s, HTTPTriggers) {
		needed.Insert(objects.RouteLockName(trigger.Spec.RelativeURL))
	}
	for _, lock := range list[metav1.Object](s, RouteLocks) {
		if !needed.Has(lock.GetName()) {
			plans = append(plans, Plan{remove(RouteLocks, lock)})
		}
	}
	return plans
}

// NextCleanup returns when [Cleanup] will next have work without any further change, or the zero time for never. It
// leaves out what is due already and could not be deleted, which would otherwise be retried without a delay.
func NextCleanup(s *Snapshot, now time.Time) (next time.Time) {
	consider := func(at time.Time) {
		if at.After(now) {
			next = earliest(next, at)
		}
	}
	for _, fn := range list[*fv1.Function](s, Functions) {
		consider(objects.Expiry(fn))
	}
	for _, p := range s.parts() {
		consider(p.pendingUntil())
	}
	return next
}

// Undo takes back a plan that has failed, so that the user need not wait for its pending parts to run out. The
// snapshot must have been read after the failure.
//
// commitInDoubt says that the commit was sent and got no answer. The API server may then store it at any time within
// the next seconds, and a Function whose Package had been deleted meanwhile would be broken for good. So the parts are
// left to [Cleanup], unless a new Function has been stored already: that one is deleted, since its user hears that the
// create has failed.
func Undo(s *Snapshot, failed Plan, commitInDoubt bool) Plan {
	if commitInDoubt {
		commit := failed.Commit()
		fn := s.Function(commit.Object.GetName())
		// Someone with kubectl, who takes no lock, may have been quicker with that name.
		if commit.Verb == Create && commit.Resource == Functions && fn != nil && wellknown.MadeByConsole(fn) {
			return s.deleteFunction(fn)
		}
		return nil
	}
	var undo Plan
	for _, p := range s.parts() {
		created := slices.ContainsFunc(failed, func(a Action) bool {
			return a.Verb == Create && a.Resource == p.resource && a.Object.GetName() == p.GetName()
		})
		if created && p.pending() && p.unused() {
			undo = append(undo, p.delete())
		}
	}
	return undo
}

// hasPassed takes the zero time for never.
func hasPassed(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
