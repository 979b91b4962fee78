// Package podhttp is the HTTP/1.1 client with which the router calls one function pod.
//
// It replaces [net/http.Transport], and leaves only the wire format to net/http. A Transport does not tell whether the
// pod may have seen a request, so its caller cannot know whether it is safe to try another pod. It also repeats an
// idempotent request on every idle connection that it has, and runs two more goroutines for each connection.
//
// A tenant's code writes the replies, so they are untrusted:
//
//   - The status line and the headers are limited in size, and are charged to the tenant's share of the router's
//     memory. The body is streamed.
//   - A connection is reused only if the request was written to its end, the response was read to its end, and the pod
//     has sent nothing since. Otherwise one caller could get bytes that were meant for another.
//   - A call that is given up is followed by a recovery check, which finds out whether the pod is stuck.
//
// An address can pass to another tenant's pod before the watch shows it. So a pod with our agent gets no byte of a
// request until that agent has described it and, if the runtime has a credential, the runtime has proved on that very
// connection that it holds the key.
//
// The package has one lock, in each [Client], and calls no [Supervisor] or [Caller] while it holds it.
package podhttp
