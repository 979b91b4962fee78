// Package console is the tenants' own door to Fission: a REST API and a web page, which need a token and no kubeconfig.
// All its state is in the cluster's objects and the database of records, so any replica serves any request.
//
// A request passes through these packages below internal:
//
//	server      matches it to a route, with authz, limits, tenants and input as its steps
//	authz       says whose it is and what it may do: by identity and the tenant's roster, or by kubeauth
//	api         has the handlers. A new route goes here
//	views       reads a tenant's objects
//	changes     writes them: it takes the tenant's lock, and carries out through store what plan has decided.
//	            It also waits for each new release to be built and loaded, which may outlast the request
//	recordstore reads logs, invocations, usage and the audit trail from the database
//	calls       sends a call to the router, after a look-up in caches that watches keep
//
// Package plan is the core. It is pure, and its documentation explains how a change is committed.
package console
