// The scope is who is signed in, and in which tenant. Drafts and deploys are kept by scope.
//
// Much of the page's work takes several requests: a deploy reads the releases, uploads, and follows its release. If the
// user switched tenants in between, or someone else signed in, the next request would go to the wrong tenant. So a
// request hands over its reply only in the scope in which it began, and the work behind it pauses until that is back.

let current = "";
const changes = new EventTarget();

/** It is empty while nobody is signed in. */
export function currentScope() {
  return current;
}

/** @param {{id: string, namespace: string}} [caller] */
export function enterScope(caller) {
  current = caller ? `${caller.id}/${caller.namespace}` : "";
  changes.dispatchEvent(new Event("change"));
}

/** @param {string} scope Whether it is that of the person who is signed in, in whichever tenant. */
export function isOwnScope(scope) {
  return scope.split("/")[0] === current.split("/")[0];
}

/** @param {string} scope */
export async function untilScope(scope) {
  while (scope !== current) await new Promise((resolve) => changes.addEventListener("change", resolve, { once: true }));
}
