// Package proxy carries one request to a pod of a function and its response back: limits, headers, timeouts, retries,
// CORS and the router's own error replies.
//
// [Proxy.Forward] makes a call, and call.run checks it against its tenant's limits. A relay then runs net/http's reverse
// proxy, which comes back to the call three times: rewrite prepares the request, send gets a slot from package pods and
// sends through it, and respond completes the response's headers. call.finish gives everything back.
//
// The package's two locks, in timers and in readAheadBuffer, belong to one call, and are never held together.
package proxy
