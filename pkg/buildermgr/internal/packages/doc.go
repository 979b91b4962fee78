// Package packages writes the status of a tenant's Packages, and has those built that need it.
//
// For each change of a Package, nextBuildStatus (content.go) decides whether it needs a build. If so it gets a job
// (job.go), which waits for a builder and for a slot, makes attempts until one is not interrupted (retry.go), and
// stores the result. report.go turns each of these states into a status. cache.go finds an earlier result to start from.
//
// A tenant's reconciler has one lock, for its map of jobs and its count of slots. A job itself needs none, because the
// queue gives a Package to one worker at a time. See the package "builders" for the only other lock that is near.
package packages
